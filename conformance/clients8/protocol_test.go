//go:build full

package clients8

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/potok/potok/internal/testenv"
)

func service(t *testing.T, folder fs.FS, name string) protoreflect.ServiceDescriptor {
	open := func(path string) (io.ReadCloser, error) { return folder.Open(path) }
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: open}}
	return sure(compiler.Compile(t.Context(), name))[0].Services().Get(0)
}

// leftOut are the fields of Camunda's protocol that Potok's own file lacks on purpose.
var leftOut = []string{
	"operationReference",                 // only written into Zeebe's records
	"Partition.role", "Partition.health", // always the default values
	"JobResult.type",                        // the job says what it is
	"DeleteResourceResponse.batchOperation", // history is deleted before the reply
}

// TestProtocol compares Potok's protocol file with the one in the Java client, field by field.
func TestProtocol(t *testing.T) {
	t.Parallel()
	jars := filepath.SplitList(classpath(t))
	jar := sure(zip.OpenReader(
		jars[slices.IndexFunc(jars, func(path string) bool { return strings.Contains(path, "gateway-protocol") })]))
	defer jar.Close()
	theirs := service(t, jar, "gateway.proto")
	ours := service(t, os.DirFS(filepath.Join(testenv.Root(t), "internal", "api", "camunda8", "wire")), "gateway.proto")
	if ours.FullName() != theirs.FullName() || ours.Methods().Len() != theirs.Methods().Len() {
		t.Fatalf("%s has %d calls, and %s has %d", ours.FullName(), ours.Methods().Len(), theirs.FullName(),
			theirs.Methods().Len())
	}
	for i := range theirs.Methods().Len() {
		want := theirs.Methods().Get(i)
		got := ours.Methods().ByName(want.Name())
		if got == nil || got.IsStreamingServer() != want.IsStreamingServer() {
			t.Errorf("%s is missing, or does not stream as it should", want.Name())
			continue
		}
		sameMessage(t, got.Input(), want.Input())
		sameMessage(t, got.Output(), want.Output())
	}
}

func sameMessage(t *testing.T, ours, theirs protoreflect.MessageDescriptor) {
	for i := range theirs.Fields().Len() {
		want := theirs.Fields().Get(i)
		switch got := ours.Fields().ByNumber(want.Number()); {
		case got == nil:
			if !slices.ContainsFunc(leftOut, func(name string) bool {
				return strings.HasSuffix(string(want.FullName()), "."+name)
			}) {
				t.Errorf("%s lacks %s", ours.Name(), want.FullName())
			}
		case got.Kind() != want.Kind() || got.IsList() != want.IsList():
			t.Errorf("%s does not have the type of %s", got.FullName(), want.FullName())
		case want.Message() != nil:
			sameMessage(t, got.Message(), want.Message())
		case want.Enum() != nil:
			for j := range want.Enum().Values().Len() {
				v := want.Enum().Values().Get(j)
				if own := got.Enum().Values().ByName(v.Name()); own == nil || own.Number() != v.Number() {
					t.Errorf("%s lacks %s = %d", got.Enum().Name(), v.Name(), v.Number())
				}
			}
		}
	}
}
