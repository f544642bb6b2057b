#!/bin/sh
# Builds an archive for each target, and a .deb for each Linux one.
# VERSION, TARGETS and DIST override what is built, and where.
set -eu
umask 022
cd "$(dirname "$0")/../../.."
here=cmd/cliff/packaging

default_version() {
	git describe --tags --match 'v[0-9]*' 2>/dev/null ||
		echo "0.0.0+$(git log -1 --format=%cd.%h --date=format:%Y%m%d%H%M 2>/dev/null || echo devel)"
}
version=${VERSION:-$(default_version)}
version=${version#v}
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
dist=${DIST:-dist}

case $targets in *linux/*)
	command -v dpkg-deb >/dev/null || {
		echo "a .deb needs dpkg-deb: install dpkg, or set TARGETS to darwin ones" >&2
		exit 1
	}
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist" "$work/completions"

CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o "$work/cliff" ./cmd/cliff
"$work/cliff" completion bash >"$work/completions/cliff.bash"
"$work/cliff" completion zsh >"$work/completions/_cliff"
"$work/cliff" completion fish >"$work/completions/cliff.fish"

# place MODE FILE PATH puts a file into the package's tree.
place() {
	mkdir -p "$(dirname "$root/$3")"
	install -m "$1" "$2" "$root/$3"
}

deb() {
	root=$work/deb-$arch
	place 755 "$work/$name/cliff" usr/bin/cliff
	place 644 $here/deb/cliff.service usr/lib/systemd/system/cliff.service
	place 644 $here/deb/config.toml etc/cliff/config.toml
	place 644 "$work/completions/cliff.bash" usr/share/bash-completion/completions/cliff
	place 644 "$work/completions/_cliff" usr/share/zsh/vendor-completions/_cliff
	place 644 "$work/completions/cliff.fish" usr/share/fish/vendor_completions.d/cliff.fish
	place 644 LICENSE usr/share/doc/cliffproxy/copyright
	cp -R README.md CHANGELOG.md docs "$root/usr/share/doc/cliffproxy/"
	for script in postinst prerm postrm; do
		place 755 $here/deb/$script DEBIAN/$script
	done
	echo /etc/cliff/config.toml >"$root/DEBIAN/conffiles"
	sed "s/@VERSION@/$version/; s/@ARCH@/$arch/; s/@SIZE@/$(du -sk "$root" | cut -f1)/" $here/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/cliffproxy_${version}_$arch.deb"
}

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=cliffproxy_${version}_${os}_$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
		-ldflags "-s -w -X cliffproxy/cmd/cliff/internal/version.release=$version" -o "$work/$name/cliff" ./cmd/cliff
	cp -R LICENSE README.md CHANGELOG.md docs "$work/completions" "$work/$name/"
	tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
	if [ "$os" = linux ]; then deb; fi
done

cd "$dist"
if command -v sha256sum >/dev/null; then sum=sha256sum; else sum='shasum -a 256'; fi
$sum cliffproxy_"$version"_* >SHA256SUMS
cat SHA256SUMS
