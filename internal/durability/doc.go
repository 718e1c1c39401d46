// Package durability tests real server processes under load while they are killed,
// frozen, cut off from their database or short of disk. It has only tests, for
// Linux and the build tag "full"; docs/reliability.md describes them.
package durability
