package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// maxConfigSize is the most that an application's config may hold, as JSON with
// its defaults. Every Unit has a copy.
const maxConfigSize = 128 << 10

// Value is any JSON value, as it was written.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:object:generate=true
type Value struct {
	Raw []byte `json:"-"`
}

// MarshalJSON returns the value as it was written.
func (v Value) MarshalJSON() ([]byte, error) { return json.RawMessage(v.Raw).MarshalJSON() }

// UnmarshalJSON keeps a copy of the text.
func (v *Value) UnmarshalJSON(text []byte) error {
	v.Raw = bytes.Clone(text)
	return nil
}

// Option declares a config key.
//
// +kubebuilder:object:generate=true
type Option struct {
	Type OptionType `json:"type"`

	// +optional
	Default *Value `json:"default,omitempty"`

	// +optional
	Description string `json:"description,omitempty"`
}

// OptionType is the type of a config key's values.
//
// +kubebuilder:validation:Enum=string;int;float;boolean;secret
type OptionType string

// The types. A secret is a string that holds a secret's ID.
const (
	StringOption  OptionType = "string"
	IntOption     OptionType = "int"
	FloatOption   OptionType = "float"
	BooleanOption OptionType = "boolean"
	SecretOption  OptionType = "secret"
)

// IsKnown reports whether this is one of the types above.
func (t OptionType) IsKnown() bool {
	return slices.Contains([]OptionType{StringOption, IntOption, FloatOption, BooleanOption, SecretOption}, t)
}

// Conform returns the value as hooks are given it, or says why it is not of this type.
func (t OptionType) Conform(value Value) (Value, error) {
	text, want := string(value.Raw), ""
	switch t {
	case StringOption, SecretOption:
		if !strings.HasPrefix(text, `"`) {
			want = "a string (in YAML, put it in quotes)"
		}
	case BooleanOption:
		if text != "true" && text != "false" {
			want = "true or false"
		}
	case IntOption:
		if _, err := strconv.ParseInt(text, 10, 64); err != nil {
			want = "a whole number"
		}
	case FloatOption:
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			want = "a number"
		} else if !strings.ContainsAny(text, ".eE") {
			// The API server stores 1.0 as 1, which Python would take for an int.
			text += ".0"
		}
	}
	if want != "" {
		return Value{}, errors.Errorf("takes %s, not %.100s", want, text)
	}
	return Value{[]byte(text)}, nil
}

// Config is what config-get returns: a JSON object with the defaults filled in, or
// nothing. It is kept as text so that the API server leaves its numbers alone.
type Config string

// Version is a digest of the config, and is empty if the config is.
func (c Config) Version() string {
	if c == "" {
		return ""
	}
	return digest([]byte(c))
}

// Values returns the config's keys and values.
func (c Config) Values() map[string]Value {
	values := map[string]Value{}
	_ = json.Unmarshal([]byte(c), &values) // An empty config has none.
	return values
}

// EffectiveConfig checks the config against the options, and fills in their
// defaults. Plain hooks that declare no option accept any key.
func (s *ApplicationSpec) EffectiveConfig() (Config, error) {
	values := map[string]Value{}
	for key, option := range s.Options {
		if option.Default != nil {
			values[key] = *option.Default
		}
	}
	maps.Copy(values, s.Config)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := s.CheckKey(key); err != nil {
			return "", err
		}
		if option, declared := s.Options[key]; declared {
			var err error
			if values[key], err = option.Type.Conform(values[key]); err != nil {
				return "", errors.Errorf("option %q %v", key, err)
			}
		}
	}
	if len(values) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(values)
	if len(encoded) > maxConfigSize {
		return "", errors.Errorf("the config takes %d bytes, and the limit is %d KiB: mount large files from a ConfigMap", len(encoded), maxConfigSize>>10)
	}
	return Config(encoded), err
}

// CheckKey refuses a config key that the application does not have.
func (s *ApplicationSpec) CheckKey(key string) error {
	switch _, declared := s.Options[key]; {
	case declared, len(s.Options) == 0 && s.Charm == nil:
		return nil
	case len(s.Options) == 0:
		return errors.Errorf("there is no option %.100q: the charm has none", key)
	default:
		return errors.Errorf("there is no option %.100q: choose from %.500s", key, strings.Join(slices.Sorted(maps.Keys(s.Options)), ", "))
	}
}
