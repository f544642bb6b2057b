package provider

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPathsThatNoProviderHasAreRefused(t *testing.T) {
	const body = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}`
	for path, want := range map[string]int{
		"/v1/messages":           http.StatusOK,
		"/messages":              http.StatusNotFound,
		"/v1/v1/messages":        http.StatusNotFound,
		"/anthropic/v1/messages": http.StatusNotFound,
		"/chat/completions":      http.StatusNotFound,
	} {
		reply := httptest.NewRecorder()
		new(Provider).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
		if reply.Code != want {
			t.Errorf("%s: got %d, want %d", path, reply.Code, want)
		}
	}
}
