# Installs the published clients that the tests in this folder run.
install: node/node_modules python/.venv java/target/classpath

node/node_modules: node/package-lock.json
	cd node && npm ci --no-audit --no-fund --ignore-scripts
	touch $@

python/.venv: python/requirements.txt
	python3 -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

java/target/classpath: java/pom.xml $(wildcard java/src/main/java/potok/clients/*.java)
	cd java && mvn --batch-mode --quiet compile
	touch $@

.PHONY: install
