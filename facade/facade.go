package facade

import (
	"context"
	"time"

	"github.com/juju/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"winddown.dev/winddown/internal/plain"
	"winddown.dev/winddown/internal/scope"
)

// Facade performs operations in one namespace, with the rights of whoever its
// configuration names. It is not safe for concurrent use.
type Facade struct {
	scope *scope.Scope
	// user is the caller's name, once it is known.
	user string
}

// New returns a Facade for the namespace.
func New(cluster *rest.Config, namespace string) (*Facade, error) {
	scope, err := scope.New(cluster, namespace)
	if err != nil {
		return nil, err
	}
	return &Facade{scope: scope}, nil
}

// caller returns the name that the cluster knows the caller by, for the record.
func (f *Facade) caller(ctx context.Context) (string, error) {
	if f.user == "" {
		review, err := f.scope.Kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return "", errors.Annotate(scope.Explain(err), "cannot learn your user name, which goes on the record")
		}
		f.user = review.Status.UserInfo.Username
	}
	return plain.Clip(plain.Line(f.user), 256), nil
}

// patiently repeats a read and a compare-and-swap while the object keeps changing
// between them, as a Unit does while its hook prints.
func patiently(change func() error) error {
	return scope.Explain(retry.RetryOnConflict(wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 1}, change))
}

// each returns the result of every entry, in order.
func each[Entry, Result any](entries []Entry, do func(Entry) Result) []Result {
	results := make([]Result, len(entries))
	for i, entry := range entries {
		results[i] = do(entry)
	}
	return results
}
