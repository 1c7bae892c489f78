package facade

import (
	"k8s.io/client-go/rest"

	"winddown.dev/winddown/internal/scope"
)

// Facade performs operations in one namespace, with the rights of whoever its
// configuration names.
type Facade struct {
	scope *scope.Scope
}

// New returns a Facade for the namespace.
func New(cluster *rest.Config, namespace string) (*Facade, error) {
	scope, err := scope.New(cluster, namespace)
	if err != nil {
		return nil, err
	}
	return &Facade{scope: scope}, nil
}
