name: ledger
type: charm
summary: Serves a page from its storage, and keeps a ledger of its hooks there.
assumes: [juju >= 3.6, k8s-api]
charm-user: non-root

containers:
  web:
    resource: web-image
    uid: 1000
    gid: 1000
    mounts:
      - {storage: data, location: /srv}
resources:
  web-image: {type: oci-image}
  banner: {type: file, filename: banner.txt}
storage:
  data: {type: filesystem, minimum-size: 1M}
peers:
  ring: {interface: ledger-ring}
requires:
  database: {interface: sql}

config:
  options:
    linger: {type: boolean, default: false, description: Sleep in remove until the volume has a file named go.}
actions:
  report: {description: Say what this unit knows.}
  rotate: {description: Change the password.}
