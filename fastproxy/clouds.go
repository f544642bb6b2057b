package fastproxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/cloud"
)

var errRegion = &fault{Refused, http.StatusBadRequest, "cliff_bad_region", "the region is not known", ""}

// enterRegion moves the request to the host of its region, where the upstream has one for each.
func (x *exchange) enterRegion() *fault {
	host, err := x.cloud.Host(x.upstream.Hostname())
	if err != nil {
		return errRegion.with("%v", err)
	}
	regional, err := x.upstream.On(host)
	if err != nil {
		return errUnreachable.at(x.upstream, err)
	}
	x.upstream = regional
	return nil
}

// spareOtherMakers leaves a body alone if only it can tell whose model Bedrock is asked for, and it is not Claude's.
func (x *exchange) spareOtherMakers() *fault {
	model := codec.Anthropic.ModelInPath(x.path)
	if model == "" || codec.NamesClaude(model) || bytes.Contains(x.body.plain(), []byte(`"anthropic_version"`)) {
		return nil
	}
	if x.credentials != nil && x.proxy.config.LendAWSIdentity {
		return errLentForClaude
	}
	x.abandonFold(reasonOtherMaker)
	return nil
}

// These are 400s: for a 401 or a 403 Claude Code logs in again, and hides the message.
var (
	errNotLent = &fault{Refused, http.StatusBadRequest, "cliff_aws_identity", "a signed request cannot pass a proxy, and this one signs only for the user who runs it",
		"send a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK, or start the agent with `cliff run`. To let every caller use the proxy's AWS identity, put lend_aws_identity = true in its config.toml"}
	errLentForClaude = &fault{Refused, http.StatusBadRequest, "cliff_aws_identity", "the proxy lends its AWS identity only for conversations with Claude",
		"send a Bedrock API key of your own in AWS_BEARER_TOKEN_BEDROCK"}
	errOtherIdentity = &fault{Refused, http.StatusBadRequest, "cliff_aws_identity", "the request is signed with other AWS credentials than the proxy has",
		"nothing was sent, since another account could be billed. Start the agent with `cliff run`, or name its profile with cliff's --aws-profile"}
	errNoIdentity = &fault{Refused, http.StatusBadRequest, "cliff_aws_identity", "the proxy must sign the request anew, and finds no AWS credentials", ""}
)

// findCredentials decides whether the proxy signs the request, and as whom. A bearer key passes as it is.
func (x *exchange) findCredentials() *fault {
	config := &x.proxy.config
	clientKey := x.cloud.Signature.KeyID
	lends := config.LendAWSIdentity
	switch {
	case x.cloud.Service == "", clientKey == "" && (!lends || len(x.keys()) > 0):
		return nil
	case !lends && !x.fromOwnUser():
		return errNotLent
	case lends && !x.mayBorrow():
		return errLentForClaude
	case x.cloud.Region == "":
		return errRegion.with("%v", cloud.ErrNoRegion)
	}
	credentials, err := x.proxy.identity.Credentials(x.proxy.stopping, config.AWSProfile, &x.cloud)
	if err != nil {
		return errNoIdentity.with("log in to AWS, name a profile with cliff's --aws-profile, or send a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK (%v)", err)
	}
	if !lends && !cloud.MayBeSame(clientKey, credentials) {
		return errOtherIdentity
	}
	x.credentials = &credentials
	if x.event.Dialect == nil {
		return x.receiveToSign()
	}
	return nil
}

// fromOwnUser reports whether the caller is known to be the user who runs the proxy.
// With tokens, under another name or behind another proxy, it may be anyone.
func (x *exchange) fromOwnUser() bool {
	_, open := x.proxy.authenticate(nil)
	host, _, _ := net.SplitHostPort(string(x.header.Host()))
	local := host == "localhost" || net.ParseIP(host).IsLoopback()
	relayed := x.firstHeader([]string{"Via", "Forwarded", "X-Forwarded-For"}) != ""
	if !open || !local || relayed {
		return false
	}
	uid, known := x.client.peerUser()
	return known && uid == os.Geteuid()
}

// mayBorrow keeps a lent identity to the calls that the proxy can count, and to those that cost nothing.
func (x *exchange) mayBorrow() bool {
	if x.header.IsGet() {
		return x.cloud.ListsModels() || strings.HasPrefix(x.path, "/v1/models")
	}
	return x.event.Dialect == codec.Anthropic || x.header.IsPost() && strings.HasSuffix(x.path, "/count-tokens")
}

// receiveToSign reads a body that is no conversation, since its hash goes out ahead of it.
func (x *exchange) receiveToSign() *fault {
	x.body.account = x.proxy.buffers.Open(x.callerName())
	for x.client.unread {
		f, err := x.readInto(&x.body.raw, x.readBody, x.header.ContentLength())
		if f != nil {
			return f
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return x.unreadable(err)
		}
	}
	x.event.BytesIn = len(x.body.raw)
	x.event.BytesOut = len(x.body.raw)
	return nil
}
