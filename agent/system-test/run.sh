#!/bin/sh
# Usage: run.sh STATIC_AGENT
# Boots Debian's kernel in QEMU with swtpm as its TPM, and runs ./init in it as the only program.
# The guest has no network and no disk, and needs neither KVM nor root. Its result leaves by a
# serial port, and goes to a real service.
set -eu

agent=${1:?Usage: run.sh STATIC_AGENT}
here=$(cd "$(dirname "$0")" && pwd)
apt_install=$here/../../scripts/apt-install
cache=$here/../target/system-test

fail() {
    echo "system test: $1" >&2
    exit 1
}

# Unpacks one file of a package into the cache, without installing the package.
unpack() {
    package=$1 member=$2 name=$3
    echo "Downloading $package"
    (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package") || return
    dpkg-deb --fsys-tarfile "$work/$package"_*.deb | tar -xO --wildcards "$member" >"$work/$name" &&
        chmod +x "$work/$name" && mv "$work/$name" "$cache/$name"
}

fill_cache() {
    kernel=$(apt-cache depends linux-image-cloud-amd64 2>/dev/null | awk '/Depends/ { print $2; exit }')
    [ -n "$kernel" ] || return
    unpack "$kernel" './boot/vmlinuz-*' vmlinuz && unpack busybox-static '*/bin/busybox' busybox
}

refresh_package_lists() {
    if [ "$(id -u)" = 0 ]; then apt-get -qq update; else sudo -n apt-get -qq update; fi
}

[ "$(uname -sm)" = "Linux x86_64" ] || fail "it runs on x86-64 Linux only"
[ -x "$agent" ] || fail "$agent is missing: run agent/build-static.sh"
"$apt_install" qemu-system-x86_64:qemu-system-x86 swtpm:swtpm

work=$(mktemp -d)
swtpm=
trap '[ -z "$swtpm" ] || kill "$swtpm" 2>/dev/null || true; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

mkdir -p "$cache"
[ -s "$cache/vmlinuz" ] && [ -s "$cache/busybox" ] || fill_cache ||
    { refresh_package_lists || true; fill_cache; } ||
    fail "apt has no Debian kernel. Put a vmlinuz with the TPM TIS driver built in, and a static busybox, in $cache"

mkdir -p "$work/root/bin" "$work/tpm"
cp "$cache/busybox" "$work/root/bin/busybox"
cp "$agent" "$work/root/bin/trustbench-agent"
cp "$here/init" "$work/root/init"
chmod -R 755 "$work/root"
(cd "$work/root" && find . | "$cache/busybox" cpio -o -H newc >../initramfs 2>/dev/null)

swtpm socket --tpm2 --tpmstate "dir=$work/tpm" --ctrl "type=unixio,path=$work/socket" --terminate &
swtpm=$!
until [ -S "$work/socket" ]; do
    kill -0 "$swtpm" 2>/dev/null || fail "swtpm did not start"
    sleep 0.1
done

# On a busy host the emulated timer misses the kernel's check at boot, and the kernel panics.
timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu max -m 256 \
    -nodefaults -no-reboot -display none -serial stdio -serial "file:$work/result.json" \
    -kernel "$cache/vmlinuz" -initrd "$work/initramfs" -append "console=ttyS0 quiet panic=-1 no_timer_check" \
    -chardev "socket,id=swtpm,path=$work/socket" -tpmdev emulator,id=tpm,chardev=swtpm \
    -device tpm-tis,tpmdev=tpm </dev/null | tee "$work/console"

grep -q '^All checks passed' "$work/console" || fail "failed"

cd "$here/../.."
TRUSTBENCH_GUEST_RESULT=$work/result.json .venv/bin/pytest --quiet backend/tests/cross/guest.py
