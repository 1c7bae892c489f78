// Package oci packs a folder as a container image, with no daemon and no base
// image.
package oci

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/juju/errors"
)

// Pack returns a Linux image whose one layer is the folder root. Owners, times
// and the umask are left out, so that equal files give an equal digest.
func Pack(root, architecture string, config v1.Config) (v1.Image, error) {
	var archive bytes.Buffer
	if err := writeTar(&archive, os.DirFS(root)); err != nil {
		return nil, errors.Annotatef(err, "cannot pack %s", root)
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, errors.Trace(err)
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		Config:       config,
		RootFS:       v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	return mutate.AppendLayers(base, layer)
}

func writeTar(out io.Writer, root fs.FS) error {
	archive := tar.NewWriter(out)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		header, content, err := readEntry(root, name, entry)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func readEntry(root fs.FS, name string, entry fs.DirEntry) (header *tar.Header, content []byte, err error) {
	info, err := entry.Info()
	if err != nil {
		return nil, nil, err
	}
	header = &tar.Header{Name: name, Mode: 0o755}
	switch mode := info.Mode(); {
	case mode.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		if mode&fs.ModeSticky != 0 {
			header.Mode = 0o1777
		}
	case mode&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(root, name)
	default:
		content, err = fs.ReadFile(root, name)
		header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		if mode&0o100 == 0 {
			header.Mode = 0o644
		}
	}
	return header, content, err
}
