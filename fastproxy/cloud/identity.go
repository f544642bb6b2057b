package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
)

const (
	// searchTime bounds the search for credentials, which may call a program or a server.
	searchTime = time.Minute
	// renewEarly keeps credentials from expiring between a request and its replays.
	renewEarly = 5 * time.Minute
	maxSources = 16
)

// Identity is the proxy's own AWS identity. It looks for nothing until
// Credentials is called. Its zero value is ready, and it is safe for concurrent use.
type Identity struct {
	mu sync.Mutex
	// sources has an entry for each key that a client has signed with. A new key
	// shows that the user has logged in again, so the files are read anew.
	sources map[sourceKey]aws.CredentialsProvider
}

type sourceKey struct{ profile, clientKey string }

// Credentials finds credentials as AWS's own tools do, in a profile if one is named.
func (i *Identity) Credentials(ctx context.Context, profile string, r *Route) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	key := sourceKey{profile, r.Signature.KeyID}
	source, err := i.source(ctx, key, r.Region)
	if err != nil {
		return aws.Credentials{}, err
	}
	credentials, err := source.Retrieve(ctx)
	if err != nil {
		i.forget(key)
	}
	if _, fromProgram := errors.AsType[*processcreds.ProviderError](err); fromProgram {
		return credentials, errors.New("the profile's credential_process failed") // The SDK's error may quote its output.
	}
	return credentials, err
}

func (i *Identity) source(ctx context.Context, key sourceKey, region string) (aws.CredentialsProvider, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if source := i.sources[key]; source != nil {
		return source, nil
	}
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(key.profile),
		config.WithDefaultRegion(region),
		config.WithLogger(logging.Nop{}), // Under `cliff run` the screen is the agent's.
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }))
	if err != nil {
		return nil, fmt.Errorf("reading AWS's config: %w", err)
	}
	if i.sources == nil || len(i.sources) >= maxSources {
		i.sources = map[sourceKey]aws.CredentialsProvider{}
	}
	i.sources[key] = loaded.Credentials
	return loaded.Credentials, nil
}

func (i *Identity) forget(key sourceKey) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.sources, key)
}

// Refused makes the next request read the files anew, after AWS has turned the credentials down.
func (i *Identity) Refused(profile string, r *Route) { i.forget(sourceKey{profile, r.Signature.KeyID}) }

// ProfileRegion returns the region that these two files give a profile, or "". It looks for no credentials elsewhere.
func ProfileRegion(profile, configFile, keysFile string) string {
	shared, _ := config.LoadSharedConfigProfile(context.Background(), profile, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{configFile}
		o.CredentialsFiles = []string{keysFile}
	}) // A profile that is missing or damaged has no region.
	return shared.Region
}

// MayBeSame reports whether a client's key can stand for the same identity as
// the proxy's credentials. Two processes that log in alike get different
// temporary keys, so those can be told apart only by their accounts.
func MayBeSame(clientKey string, own aws.Credentials) bool {
	if clientKey == own.AccessKeyID {
		return true
	}
	if !own.CanExpire || !strings.HasPrefix(clientKey, "ASIA") {
		return false
	}
	theirs := accountMark(clientKey)
	ours := accountMark(own.AccessKeyID)
	return theirs == "" || ours == "" || theirs == ours
}

// accountMark returns the characters of a key's ID that spell most of its account's number
// in base 32. Keys of the form from before 2019 have none, and start with a letter before Q.
func accountMark(keyID string) string {
	const start, end = len("ASIA"), len("ASIA") + 8
	if len(keyID) < end || 'A' <= keyID[start] && keyID[start] < 'Q' {
		return ""
	}
	return keyID[start:end]
}
