// Package install puts winddown's resource definitions and controller in a cluster.
package install

import (
	"bytes"
	"io"
	"io/fs"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/juju/errors"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"winddown.dev/winddown/deploy"
)

const (
	// Namespace is where the controller runs.
	Namespace = "winddown-system"
	// Name is the name of the controller's Deployment and Service.
	Name = "winddown"
)

var ownLabels = labels.Set{"app.kubernetes.io/name": Name, "app.kubernetes.io/managed-by": Name}

// CheckImage refuses what is not an image's name.
func CheckImage(image string) error {
	if _, err := name.ParseReference(image); err != nil {
		return errors.NewNotValid(nil, "--image needs the name of winddown's image, such as registry.example/winddown:v1 "+
			`("make push IMAGE=…" builds one and sends it to a registry)`)
	}
	return nil
}

// manifests returns the objects to apply, in order.
func manifests(image string) ([]*unstructured.Unstructured, error) {
	files, err := fs.Glob(deploy.Manifests, "crds/*.yaml")
	if err != nil {
		return nil, errors.Trace(err)
	}
	var objects []*unstructured.Unstructured
	for _, file := range append(files, "controller.yaml") {
		decoded, err := decode(file)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot read %s", file)
		}
		objects = append(objects, decoded...)
	}
	for _, object := range objects {
		object.SetLabels(labels.Merge(object.GetLabels(), ownLabels))
		if object.GetKind() == "Deployment" {
			if err := setImage(object, image); err != nil {
				return nil, errors.Trace(err)
			}
		}
	}
	return objects, nil
}

func decode(file string) ([]*unstructured.Unstructured, error) {
	text, err := deploy.Manifests.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func setImage(object *unstructured.Unstructured, image string) (err error) {
	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
		return err
	}
	controller := &deployment.Spec.Template.Spec.Containers[0]
	controller.Image, controller.Args = image, append(controller.Args, "-agent-image="+image)
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&deployment)
	return err
}
