// Package useryaml prepares the YAML that people write for reading.
package useryaml

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Clean drops a byte order mark, and quotes the keys that YAML 1.1 would turn into
// others, as it does y into true. Faults are left for the parser to report.
func Clean(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var document yaml.Node
	if yaml.Unmarshal(text, &document) == nil && quoteKeys(&document) {
		if quoted, err := yaml.Marshal(&document); err == nil {
			return quoted
		}
	}
	return text
}

var notText = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null|[-+.0-9][0-9a-fox._]*)$`)

// quoteKeys reports whether any key needed it.
func quoteKeys(node *yaml.Node) (changed bool) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Style == 0 && notText.MatchString(child.Value) {
			child.Tag, child.Style, changed = "!!str", yaml.DoubleQuotedStyle, true
		}
		changed = quoteKeys(child) || changed
	}
	return changed
}
