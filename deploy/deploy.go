// Package deploy holds the manifests that install winddown.
package deploy

import "embed"

// Manifests has the resource definitions under crds/, and controller.yaml.
//
//go:embed crds/*.yaml controller.yaml
var Manifests embed.FS
