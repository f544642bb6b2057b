package summarize_test

import (
	"fmt"
	"log"

	"cliffproxy/codec"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

func ExampleEngine_Rewrite() {
	table, err := models.New()
	if err != nil {
		log.Fatal(err)
	}
	engine := summarize.New(table, summarize.DefaultStoreBytes)
	settings := summarize.Defaults()

	body := []byte(`{"model":"gpt-5","messages":[
{"role":"user","content":"Run the tests."},
{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"bash","arguments":"{\"command\":\"make test\"}"}}]},
{"role":"tool","tool_call_id":"1","content":"\u001b[32mPASS\u001b[0m"}]}`)
	sent, report, err := engine.Rewrite(codec.Chat, body, &settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%d characters removed", sent, report.Removed.Total())
	// Output:
	// {"model":"gpt-5","messages":[
	// {"role":"user","content":"Run the tests."},
	// {"role":"assistant","tool_calls":[{"id":"1","function":{"name":"bash","arguments":"{\"command\":\"make test\"}"}}]},
	// {"role":"tool","tool_call_id":"1","content":"PASS"}]}
	// 9 characters removed
}
