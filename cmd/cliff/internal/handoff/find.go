package handoff

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/display"
)

// find returns the session that the user means: that of a file, the one whose
// id starts so, or with no name the latest of the working directory.
func find(name string, folders []string) (*logs.Log, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return inFile(name)
	}
	files, _ := logs.Find(folders) // an unreadable folder holds no session to offer
	slices.SortStableFunc(files, func(a, b logs.File) int { return b.Modified.Compare(a.Modified) })
	if name == "" {
		return latestHere(files)
	}
	return withID(strings.ToLower(name), files)
}

func inFile(path string) (*logs.Log, error) {
	found, _ := new(logs.Reader).Read(path)
	if len(found) == 0 {
		return nil, fmt.Errorf("%q holds no session of Claude Code, Codex or pi", path)
	}
	return found[0], nil
}

func latestHere(files []logs.File) (*logs.Log, error) {
	here, err := os.Stat(".")
	if err != nil {
		return nil, err
	}
	for log := range mainSessions(files) {
		if project, err := os.Stat(log.Project); err == nil && os.SameFile(project, here) {
			return log, nil
		}
	}
	return nil, fmt.Errorf("found no session that began in this directory: %s", howToName)
}

const howToName = "give a session's id, as `cliff replay --all` lists them, or its log file"

func withID(prefix string, files []logs.File) (*logs.Log, error) {
	// All three agents put the id in the file's name, so most files need no reading.
	files = slices.DeleteFunc(files, func(f logs.File) bool {
		return !strings.Contains(strings.ToLower(filepath.Base(f.Path)), prefix)
	})
	var match *logs.Log
	for log := range mainSessions(files) {
		switch {
		case !strings.HasPrefix(strings.ToLower(log.ID), prefix):
		case match == nil:
			match = log
		case match.ID != log.ID:
			return nil, fmt.Errorf("both %s and %s start with %q: give more of the id", display.Inert(match.ID), display.Inert(log.ID), prefix)
		}
	}
	if match == nil {
		return nil, fmt.Errorf("%q is neither a file nor the start of a session's id: %s", prefix, howToName)
	}
	return match, nil
}

// mainSessions reads the files in order, and leaves out subagents.
func mainSessions(files []logs.File) iter.Seq[*logs.Log] {
	return func(yield func(*logs.Log) bool) {
		reader := logs.Reader{Files: files}
		for _, file := range files {
			found, _ := reader.Read(file.Path)
			for _, log := range found {
				if !log.Subagent && !yield(log) {
					return
				}
			}
		}
	}
}
