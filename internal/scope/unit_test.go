package scope

import "testing"

func FuzzParseUnitName(f *testing.F) {
	for _, name := range []string{"db/2", "my-db/10", "db-2", "db/", "/2", "db/-1", "db/02", "db/1-2", "db/1/2", "DB/1"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name, err := ParseUnitName(text); err == nil && (name.String() != text || name.Ordinal < 0 || CheckName(name.Application) != nil) {
			t.Errorf("%q was read as %+v", text, name)
		}
	})
}
