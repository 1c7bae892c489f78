// Package hookfile judges a folder of hooks, so that none is silently not run.
// The CLI, the provisioner and the agent all apply these same rules.
package hookfile

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/state"
)

var (
	byteOrderMark = []byte("\xef\xbb\xbf")
	elfMagic      = []byte("\x7fELF")
)

// Clean returns the files as Linux needs them: text has no byte order mark, and
// its lines end in LF. Binary files are left as they are. Cleaning again changes
// nothing, so the CLI and the provisioner agree on a revision's name.
func Clean(files state.HookFiles) state.HookFiles {
	cleaned := make(state.HookFiles, len(files))
	for name, content := range files {
		if isScript := bytes.HasPrefix(bytes.TrimPrefix(content, byteOrderMark), []byte("#!")); isScript || utf8.Valid(content) {
			content = cleanText(content)
		}
		cleaned[name] = content
	}
	return cleaned
}

func cleanText(content []byte) []byte {
	if bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	// A file that has been converted twice has two marks, or two CRs to a line.
	lines := bytes.Split(bytes.TrimLeft(content, string(byteOrderMark)), []byte("\n"))
	for i, line := range lines[:len(lines)-1] {
		lines[i] = bytes.TrimRight(line, "\r")
	}
	return bytes.Join(lines, []byte("\n"))
}

// Interpreters returns the programs that a hook needs in order to start: none
// for a binary, one for "#!/bin/sh", and two for "#!/usr/bin/env bash".
func Interpreters(content []byte) ([]string, error) {
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	line, isScript := strings.CutPrefix(string(firstLine), "#!")
	words := strings.Fields(line)
	switch {
	case bytes.HasPrefix(content, elfMagic):
		return nil, nil
	case bytes.HasPrefix(content, []byte("\xff\xfe")), bytes.HasPrefix(content, []byte("\xfe\xff")):
		return nil, errors.New("is saved as UTF-16: save it as UTF-8")
	case bytes.HasPrefix(content, byteOrderMark):
		return nil, errors.New("starts with a byte order mark: save it as UTF-8 without one")
	case !isScript || len(words) == 0:
		return nil, errors.New(`has no interpreter: make its very first line "#!/bin/sh", or the like`)
	case strings.Contains(line, "\r"):
		return nil, errors.New("has CR or CRLF line endings: save it with LF")
	case !path.IsAbs(words[0]):
		return nil, errors.Errorf(`names its interpreter as %q: use a full path, such as "#!/bin/sh"`, words[0])
	case path.Base(words[0]) == "env" && len(words) > 1 && !strings.HasPrefix(words[1], "-"):
		return words[:2], nil
	default:
		return words[:1], nil
	}
}

// Of returns a ConfigMap's files, cleaned, as its revision holds them.
func Of(configMap *corev1.ConfigMap) state.HookFiles { return Clean(state.HookFilesOf(configMap)) }
