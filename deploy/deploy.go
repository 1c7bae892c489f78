// Package deploy holds the manifests that install winddown.
package deploy

import "embed"

// Templates are those of the Helm chart. "winddown install" renders them too, so
// they use only what text/template has, with .Values and .Release.Namespace.
//
//go:embed chart/templates
var Templates embed.FS
