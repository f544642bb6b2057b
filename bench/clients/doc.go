// Package clients tests the built binary with real coding agents, against the
// stand-in provider. `make test-clients` installs the versions in package.json,
// and runs the tests in a network namespace with no way out. With -artifacts,
// go test keeps the requests that each agent sent.
package clients
