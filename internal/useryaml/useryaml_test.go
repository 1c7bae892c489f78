package useryaml

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestKeysStayText(t *testing.T) {
	got, err := yaml.YAMLToJSON(Clean([]byte("\ufeffy: yes\r\n1.10: &a {no: 9007199254740993}\r\nb:\r\n  <<: *a\r\n  c: |\r\n    é\r\n")))
	if want := `{"1.10":{"no":9007199254740993},"b":{"c":"é\n","no":9007199254740993},"y":true}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
