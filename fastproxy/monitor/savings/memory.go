package savings

// conversationsPerGeneration is how many of the latest conversations are sure to be remembered.
const conversationsPerGeneration = 4096

type conversation struct {
	user, session, agent string
	head                 uint64
}

func (r *request) conversation() conversation {
	return conversation{r.User, r.Session, r.Agent, r.Fold.Conversation}
}

// memory keeps a value for each recent conversation. When the recent
// generation is full, it takes the place of the older one.
type memory[V any] struct{ recent, older map[conversation]V }

func (m *memory[V]) get(key conversation) (V, bool) {
	value, known := m.recent[key]
	if !known {
		value, known = m.older[key]
	}
	return value, known
}

func (m *memory[V]) put(key conversation, value V) {
	if m.recent == nil || len(m.recent) >= conversationsPerGeneration {
		m.older = m.recent
		m.recent = map[conversation]V{}
	}
	m.recent[key] = value
}
