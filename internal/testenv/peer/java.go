package peer

import (
	"context"
	"os"
	"path/filepath"
)

// JavaClassPath returns the class path of a module of java/pom.xml, given by its folder in the
// repository. Its own classes come first. Maven compiles it if any source has changed.
func JavaClassPath(ctx context.Context, module string) ([]string, error) {
	root, err := repository()
	if err != nil {
		return nil, err
	}
	java, project := filepath.Join(root, "java"), filepath.Join(root, module)
	list := filepath.Join(project, "target", "classpath")
	if !upToDate(list, filepath.Join(project, "src")) || !upToDate(list, filepath.Join(java, "engine", "src")) ||
		!upToDate(list, filepath.Join(java, "test", "src")) {
		_ = os.Remove(list) // Maven leaves it untouched if it is the same
		err := build(ctx, java, "mvn", "--batch-mode", "--quiet", "-Pall", "--projects", "../"+module, "--also-make",
			"compile")
		if err != nil {
			return nil, err
		}
	}
	entries, err := os.ReadFile(list)
	return append([]string{filepath.Join(project, "target", "classes")}, filepath.SplitList(string(entries))...), err
}
