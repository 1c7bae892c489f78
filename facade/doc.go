// Package facade holds the operations that people and programs perform on
// applications and units.
//
// A [Facade] performs them with a kubeconfig's rights, as the CLI does. The
// controller serves them over HTTPS with [NewHandler], and a [Client] calls that.
// Names on the wire follow Juju's wherever Juju has them.
//
// An operation takes a batch, and returns one result for each entry, in order.
// One bad entry does not fail the others. Errors have the kinds of
// github.com/juju/errors, so errors.Is(err, errors.NotFound) works on either side
// of the wire.
package facade
