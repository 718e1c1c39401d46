#!/bin/sh
# Usage: rootfs.sh BINARY DIR
# Lays out the files of the image in a new folder. The time zones are in the binary.
set -eu
binary=$1 root=$2

install -D -m 755 "$binary" "$root/usr/local/bin/potok"
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install -D -m 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/potok/LICENSE"
echo 'potok:x:65532:65532:Potok:/data:/sbin/nologin' >"$root/etc/passwd"
echo 'potok:x:65532:' >"$root/etc/group"
install -d -m 1777 "$root/tmp"
# OpenShift runs an image as any user, in the group 0.
install -d -m 770 -o 65532 -g 0 "$root/data"
