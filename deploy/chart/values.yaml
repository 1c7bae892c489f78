# winddown's image, which every node must be able to pull. It has no default.
image: ""
# The namespaces that the controller is confined to. With none, it serves all.
namespaces: []
