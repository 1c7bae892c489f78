package state

import "strings"

// Hook is the name of an event in a unit's life, and of the file that handles it.
type Hook string

// The hooks that have a fixed name.
const (
	Install       Hook = "install"
	ConfigChanged Hook = "config-changed"
	Start         Hook = "start"
	UpgradeCharm  Hook = "upgrade-charm"
	PreTeardown   Hook = "pre-teardown"
	Stop          Hook = "stop"
	Remove        Hook = "remove"
)

const (
	storageAttached  = "-storage-attached"
	storageDetaching = "-storage-detaching"
)

// Storage returns the storage that a storage hook is about.
func (h Hook) Storage() (name string, ok bool) {
	if name, ok := strings.CutSuffix(string(h), storageAttached); ok {
		return name, true
	}
	if name, ok := strings.CutSuffix(string(h), storageDetaching); ok {
		return name, true
	}
	return "", false
}

// Stage is a sequence of hooks.
//
// +kubebuilder:validation:Enum=setup;restart;idle;refresh;teardown
type Stage string

const (
	// StageSetup lasts, across pods, until a new unit's first start succeeds.
	StageSetup Stage = "setup"
	// StageRestart starts an established unit in a new pod.
	StageRestart Stage = "restart"
	// StageIdle has no hooks.
	StageIdle Stage = "idle"
	// StageRefresh follows a change of hook revision in a running pod.
	StageRefresh Stage = "refresh"
	// StageTeardown is the last. It begins when a dying unit has drained.
	StageTeardown Stage = "teardown"
)

// Serves reports whether an alive unit in this stage has run "start" in its pod.
func (s Stage) Serves() bool { return s == StageIdle || s == StageRefresh }

// Hooks returns the stage's hooks in order, for a unit with the named storage.
func (s Stage) Hooks(storage []string) []Hook {
	switch s {
	case StageSetup:
		return append(storageHooks(storage, storageAttached), Install, ConfigChanged, Start)
	case StageRestart:
		return []Hook{UpgradeCharm, ConfigChanged, Start}
	case StageRefresh:
		return []Hook{UpgradeCharm, ConfigChanged}
	case StageTeardown:
		return append(storageHooks(storage, storageDetaching), Stop, Remove)
	default:
		return nil
	}
}

func storageHooks(storage []string, suffix string) []Hook {
	hooks := make([]Hook, len(storage))
	for i, name := range storage {
		hooks[i] = Hook(name + suffix)
	}
	return hooks
}
