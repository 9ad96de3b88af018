# Installing what the stages need.

has_avx512() {
  (($(grep -m1 '^flags' /proc/cpuinfo | grep -owE 'avx512(f|bw|dq|vl)' | wc -l) == 4))
}

install_packages() {
  local packages=(
    g++ "g++-${foreign/_/-}-linux-gnu" binutils cmake ninja-build ccache doctest-dev qemu-user
    clang libclang-rt-14-dev git pkgconf python3-dev python3-venv
  )
  local needs_bochs=false apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if [[ $host == x86_64 ]] && ! has_avx512; then
    needs_bochs=true
    packages+=(bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio)
  fi
  ((EUID == 0)) || apt=(sudo "${apt[@]}")

  local installed
  installed=$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null |
    grep -cx installed || true)
  if ((installed < ${#packages[@]})); then
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
  elif $needs_bochs && [[ ! -s ${XDG_CACHE_HOME:-$HOME/.cache}/lanewise/avx512/vmlinuz ]]; then
    "${apt[@]}" update # run-avx512 is about to fetch a kernel.
  fi
}

# Puts the linters of pyproject.toml on the path, with the packages whose headers and types they read.
use_tools() {
  (
    flock 9
    [[ -d $out/tools ]] || python3 -m venv "$out/tools"
    /usr/bin/python3 - >"$out/tools/requirements.txt" <<'END'
import tomllib
with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
extras = settings["project"]["optional-dependencies"]
onnx = [each for each in extras["test"] if each.startswith("onnx==")]  # For the fuzzer's seeds.
print(*settings["build-system"]["requires"], *extras["lint"], *onnx, sep="\n")
END
    "$out/tools/bin/pip" install -q -r "$out/tools/requirements.txt" build ml_dtypes
  ) 9>"$out/tools.lock"
  PATH=$out/tools/bin:$PATH
}

# Debian's Python for AArch64 with the quick tests' packages. FOLDER/python runs it under QEMU.
# Arguments: FOLDER.
fetch_aarch64_python() {
  [[ ! -x $1/python ]] || return 0
  rm -rf "$1"
  mkdir -p "$1"/{lists/partial,debs}
  touch "$1/status"
  local deb apt=(
    apt-get -qq -oAPT::Architecture{,s}=arm64 -oAPT::Sandbox::User="$(id -un)"
    -oDir::State::Lists="$1/lists" -oDir::State::Status="$1/status" -oDir::Cache="$1"
  )
  "${apt[@]}" update
  (cd "$1/debs" && "${apt[@]}" download python3.11-minimal libpython3.11-{minimal,stdlib,dev} \
    libc6 libgcc-s1 libstdc++6 zlib1g libexpat1 libffi8 libssl3 libbz2-1.0 liblzma5 libuuid1)
  for deb in "$1"/debs/*.deb; do dpkg-deb -x "$deb" "$1/root"; done
  cp "$1"/root/usr/include/{aarch64-linux-gnu/,}python3.11/pyconfig.h
  pip install -q --target "$1/site" --python-version 3.11 --only-binary=:all: \
    --platform=manylinux{_2_28,2014}_aarch64 --root-user-action=ignore numpy "${quick_test_packages[@]}"
  # Byte code is portable, and far quicker to make without the emulator.
  /usr/bin/python3 -m compileall -q "$1/root/usr/lib/python3.11" "$1/site" >/dev/null || true
  # With -0, sys.executable is this script, so tests can start further interpreters.
  cat >"$1/python" <<END
#!/bin/sh
export PYTHONHOME="$1/root/usr" PYTHONPATH="$1/site"
exec qemu-aarch64 -cpu cortex-a53 -L "$1/root" -0 "\$0" "$1/root/usr/bin/python3.11" "\$@"
END
  chmod +x "$1/python"
}
