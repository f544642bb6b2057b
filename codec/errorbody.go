package codec

import (
	"encoding/json"
	"net/http"
)

// errorReply is the body of an error. The dialects differ in its two types.
type errorReply struct {
	Type  string      `json:"type,omitempty"`
	Error errorDetail `json:"error"`
}

type errorDetail struct {
	Type    string `json:"type"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ErrorBody encodes an error of the proxy's own as the dialect's provider
// would, so that clients show its message.
func (d *Dialect) ErrorBody(status int, code, message string) []byte {
	encoded, _ := json.Marshal(d.errorBody(status, code, message)) // strings always encode
	return encoded
}

// openAIErrorBody is the error body of both Chat and Responses.
func openAIErrorBody(status int, code, message string) any {
	errorType := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		errorType = "server_error"
	}
	return errorReply{Error: errorDetail{Type: errorType, Code: code, Message: message}}
}
