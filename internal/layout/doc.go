// Package layout has only tests, which check the repository itself: the layers of
// its packages, who may touch each table, and the links in its documentation.
package layout
