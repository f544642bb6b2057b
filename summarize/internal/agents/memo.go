package agents

import "cliffproxy/codec"

// maxKnownCalls bounds a Calls' memory. It is more than stand between two compactions in any usual session.
const maxKnownCalls = 2048

// Calls spares one client from reading a history's calls and their results again, as
// each trim and summary would. The zero Calls is ready. Use it from one goroutine.
type Calls struct {
	known map[*codec.Block]Call
}

// Read is Client.Call, remembered.
func (c *Calls) Read(client *Client, b *codec.Block) Call {
	call, found := c.known[b]
	if found {
		return call
	}
	if c.known == nil || len(c.known) == maxKnownCalls {
		c.known = map[*codec.Block]Call{}
	}
	call = client.Call(b)
	c.known[b] = call
	return call
}

// callMemo holds what has been worked out about a call. All copies of the call share it.
type callMemo struct {
	commands []command
	// result is the last that was read, from the block resultOf.
	result   *Result
	resultOf *codec.Block
}
