package codec

// Usage is a reply's token counts as the provider reported them, in one shape
// for all dialects. The three input counts do not overlap.
type Usage struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	// CacheWriteHour is the part of CacheWrite that lives for an hour.
	CacheWriteHour int `json:"cache_write_hour,omitempty"`
	Output         int `json:"output"`
}

// Prompt is the size of the whole prompt, or 0 where none was reported.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Tier is a class of service with a price of its own.
type Tier uint8

// The tiers.
const (
	Standard Tier = iota
	Fast          // Anthropic's fast mode, and OpenAI's priority or fast service
	Flex          // OpenAI's slower service
)

// tierAt reads a string that names a reply's tier. Anthropic's own
// usage.service_tier is left out, since its priority is paid for by contract.
func tierAt(path, text []byte) (tier Tier, named bool) {
	switch string(path) {
	case ".usage.speed", ".message.usage.speed", ".service_tier", ".response.service_tier":
	default:
		return Standard, false
	}
	switch string(text) {
	case "fast", "priority":
		return Fast, true
	case "flex":
		return Flex, true
	}
	return Standard, true
}
