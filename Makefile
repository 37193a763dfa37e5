.PHONY: demo test lint interop apps check-mac soak bench fuzz docs pictures dist try-installs peers

# agent-device needs Node 24, which tools/setup puts here if the machine's own is older.
WITH_NODE := PATH="$(CURDIR)/target/node24/bin:$$PATH"
FUZZ_SECONDS ?= 600

demo:
	tools/setup browser
	cargo run --release --locked -- demo

test: lint
	tools/setup browser
	cargo test --locked

lint: node_modules
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked -p tapdeck --test interop --test apps -- -D warnings
	npx prettier --check "**/*.{js,mjs}"
	npx oxlint --deny-warnings
	npx tsc -p backends/src/web/probe
	npx tsc -p backends/src/web/page
	npx tsc -p backends/src/react
	npx tsc -p assets/demo
	npx tsc -p tools
	node tools/licences.mjs >/dev/null

interop: peers
	tools/setup ffmpeg adb sshd grid desktop
	$(WITH_NODE) cargo test --locked -p tapdeck --test interop -- --nocapture --test-threads 1

apps:
	tools/setup browser node node24 venv curl jq sqlite3 git
	$(WITH_NODE) cargo test --locked -p tapdeck --test apps -- $(ONLY)

check-mac:
	tools/check-mac

soak:
	tools/setup browser
	SOAK_MINUTES=30 SOAK_KILLS=200 cargo test --release --locked -p tapdeck --test product endurance -- --nocapture

bench: peers
	tools/setup adb sshd
	$(WITH_NODE) cargo bench --locked -p tapdeck --bench peers -- $(ONLY)

fuzz:
	cargo fuzz --version || cargo install cargo-fuzz --locked
	for parser in script selector flow; do \
	  cargo fuzz run -s none -O $$parser -- -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=2048 || exit 1; \
	done

docs:
	cargo run -q -- help --markdown > docs/commands.md
	cargo run -q -- help --markdown keys > docs/keys.md

pictures:
	tools/setup browser node tmux
	cargo build --release --locked
	node tools/readme-pictures.mjs target/release/tapdeck assets

dist: node_modules
	tools/dist

try-installs: dist
	tools/setup browser
	tools/try-installs

peers: tests/interop/node_modules
	tools/setup browser node24

node_modules: package-lock.json
	tools/setup node
	npm ci
	touch $@

tests/interop/node_modules: tests/interop/package-lock.json
	tools/setup node
	cd tests/interop && npm ci --ignore-scripts && chmod +x node_modules/agent-browser/bin/*
	touch $@
