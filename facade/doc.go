// Package facade holds the operations that people and programs perform on
// applications. The CLI calls them with the user's kubeconfig.
//
// Errors have the kinds of github.com/juju/errors: NotFound, NotValid, Forbidden
// and so on. Their text names the cause and the way out.
package facade
