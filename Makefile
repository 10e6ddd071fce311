# Each target first installs the Debian packages that it needs and lacks. `@` in a name is the LLVM version.

TARGET := $(or $(CARGO_TARGET_DIR),target)
PYXC := $(TARGET)/release/pyxc
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := pyxc-$(VERSION)-x86_64-linux

TEST_PACKAGES := bubblewrap clang-@ gdb git libclang-rt-@-dev libclang1-@ libsqlite3-dev openssl \
	perl pkg-config python3 python3-pip strace unzip valgrind

.PHONY: release demo test bench dist

release:
	scripts/cargo build --release

demo: release
	$(PYXC) run --release --manifest-path fixtures/programs/raytracer/pyxc.toml

test:
	@scripts/install-packages $(TEST_PACKAGES) >/dev/null
	scripts/fetch-buildbox
	scripts/cargo test --no-fail-fast

bench: release
	bench/run $(PYXC) $(TARGET)/bench

dist: release
	rm -rf $(TARGET)/dist
	install -D --strip $(PYXC) $(TARGET)/dist/$(DIST)/pyxc
	cp -R README.md pyxc.toml.example docs $(TARGET)/dist/$(DIST)
	tar -C $(TARGET)/dist --owner=0 --group=0 --sort=name -czf $(TARGET)/dist/$(DIST).tar.gz $(DIST)
	@echo "Wrote $(TARGET)/dist/$(DIST).tar.gz"
