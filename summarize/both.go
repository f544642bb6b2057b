package summarize

// both runs two tasks that share nothing which either changes: side by side if
// they are long enough to repay a goroutine. A panic in either is the caller's.
func both(long bool, first, second func()) {
	if !long {
		first()
		second()
		return
	}
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		second()
	}()
	defer func() {
		if value := <-panicked; value != nil {
			panic(value)
		}
	}()
	first()
}
