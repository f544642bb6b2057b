package codec

// History is the messages of a request, which must not be changed.
type History interface {
	Len() int
	Message(i int) *Message
}

// BlockRef names one block of a history.
type BlockRef struct{ Message, Block int }

// BlockBefore returns the block before one, which may be in the message before, or nil.
func BlockBefore(h History, at BlockRef) *Block {
	if at.Block > 0 {
		return &h.Message(at.Message).Blocks[at.Block-1]
	}
	if at.Message == 0 {
		return nil
	}
	blocks := h.Message(at.Message - 1).Blocks
	if len(blocks) == 0 {
		return nil
	}
	return &blocks[len(blocks)-1]
}

// ContinuesModelRun reports whether a run of model output is under way after
// this message, given whether one was before it. A turn starts with each run.
func (m *Message) ContinuesModelRun(before bool) bool {
	return m.Role == Model || m.Role == Aside && before
}
