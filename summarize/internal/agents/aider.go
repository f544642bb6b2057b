package agents

import "strings"

// aider is made from its source. It has no tools: it rebuilds the files in each request, and reads edits from the reply.
var aider = profile{
	// Its system prompts open as a human's could, so they are known by the rules that they end with.
	keywords: []string{aiderBlockRules, aiderPatchRules, aiderWholeRules},
	intros: []string{
		aiderFiles, aiderNoFiles, aiderAskForFiles, aiderReadOnly, aiderRepoMap, aiderExample,
	},

	tools:    map[string]tool{aiderTool: {kind: Edit, edits: aiderEdits, done: []string{aiderCommitted, aiderUpdated}}},
	outcome:  aiderOutcome,
	textCall: aiderCall,

	trailers: []string{aiderBlockRules, aiderDiffRules, aiderPatchRules, aiderWholeRules},
	wrappers: []wrapper{
		{start: aiderFiles, kind: WorkingFiles, key: "files to edit"},
		{start: aiderNoFiles, kind: WorkingFiles, key: "files to edit"},
		{start: aiderAskForFiles, kind: WorkingFiles, key: "files to edit"},
		{start: aiderReadOnly, kind: WorkingFiles, key: "read-only files"},
		{start: aiderRepoMap, kind: WorkingFiles, key: "repository map"},
		{start: "I spoke to you previously about a number of things.", kind: ClientSummary},
		{start: "I switched to a new code base. Please don't consider the above files", kind: Notice},
		{start: aiderExample, kind: Notice, place: whenRecognised},
		{start: "Refactor hello() into its own file.", kind: Notice, place: whenRecognised},
		{start: aiderBlockRules, kind: Notice},
		{start: aiderDiffRules, kind: Notice, place: whenRecognised},
		{start: aiderPatchRules, kind: Notice},
		{start: aiderWholeRules, kind: Notice},
		{start: "I added these files to the chat: ", kind: Notice, place: whenRecognised},
		{start: "^C KeyboardInterrupt", kind: Notice, place: whenRecognised},
		{start: "I did `git reset --hard HEAD~1` to discard the last edits.", kind: FileChanged},
		{start: "I edited the files myself.", kind: FileChanged, place: whenRecognised},
		{start: "Here is the content of ", holds: "://", kind: AttachedFile, place: whenRecognised},

		{start: aiderCommitted, kind: Output},
		{start: aiderUpdated, kind: Output, place: whenRecognised},
		{start: aiderNoEdits, kind: Output},
		{start: "# ", holds: " SEARCH/REPLACE block failed to match!", kind: Output},
		{start: "# ", holds: " SEARCH/REPLACE blocks failed to match!", kind: Output},
		{start: "I ran this command:\n\n", kind: Output, place: whenRecognised},
		{start: "Output from ", kind: Output, place: whenRecognised},
		{start: "# Fix any errors below, if possible.\n", kind: Output},
	},
}

const (
	// aiderTool names the made-up call for the edits in a reply.
	aiderTool = "search_replace_blocks"

	aiderFiles       = "I have *added these files to the chat*"
	aiderNoFiles     = "I am not sharing any files that you can edit yet."
	aiderAskForFiles = "Don't try and edit any existing code without asking me to add the files"
	aiderReadOnly    = "Here are some READ ONLY files, provided for your reference."
	aiderRepoMap     = "Here are summaries of some files present in my git repository."
	aiderExample     = "Change get_factorial() to use math.factorial"

	aiderBlockRules = "# *SEARCH/REPLACE block* Rules:"
	aiderDiffRules  = "# File editing rules:"
	aiderPatchRules = "# V4A Diff Format Rules:"
	aiderWholeRules = "To suggest changes to a file you MUST return the entire content of the updated file."

	aiderCommitted = "I committed the changes with git hash "
	aiderUpdated   = "I updated the files."
	aiderNoEdits   = "I didn't see any properly formatted edits in your reply"
)

func aiderOutcome(r *reading) bool {
	// It matches loosely, and applies the blocks that do match when others fail.
	r.Inexact = true
	if r.starts(aiderNoEdits) || r.starts("# ") && strings.Contains(opening(r.text), " failed to match!") {
		return r.is(Failed)
	}
	return r.bySuccess()
}

func aiderCall(text string, recognised bool) (name string, args []argument) {
	if _, _, _, found := cutSearchBlock(text); !found || !recognised {
		return "", nil
	}
	return aiderTool, []argument{{Name: "blocks", Value: text}}
}

// aiderEdits takes each block's file from the line before its fence, or else from the block before.
func aiderEdits(c Call) (edits []FileEdit) {
	file := ""
	for rest := c.Arg("blocks"); ; {
		before, e, tail, found := cutSearchBlock(rest)
		if !found {
			return edits
		}
		line := lastLine(before)
		if strings.HasPrefix(line, "```") {
			line = lastLine(beforeLast(before, line))
		}
		if name := strings.Trim(line, "`*#: "); name != "" && !strings.Contains(name, " ") {
			file = name
		}
		if file != "" {
			e.Path = file
			edits = append(edits, e)
		}
		rest = tail
	}
}
