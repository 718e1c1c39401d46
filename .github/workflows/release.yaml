name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the test of upgrades builds an earlier release
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: docker/setup-buildx-action@v3

      - name: Check for known vulnerabilities
        run: make vulncheck
      - name: Upgrade from the first release under load
        run: make test-upgrade
      - name: Build the archives and the chart
        run: |
          make dist
          helm package deploy/helm --version "${VERSION#v}" --app-version "$VERSION" --destination dist
          cd dist && sha256sum potok-* > SHA256SUMS
      - name: Run the image
        run: |
          docker build --build-arg VERSION --tag potok .
          docker run --detach --name potok potok
          timeout 60 sh -c 'until docker exec potok potok health; do sleep 1; done'
      - name: Publish the image
        run: |
          echo "$GH_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION \
            --tag "ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION" --push .
      - name: Publish the release
        run: |
          awk '/^## / { section++; next } section == 1' CHANGELOG.md > "$RUNNER_TEMP/notes.md"
          gh release create "$VERSION" dist/* --verify-tag --title "Potok $VERSION" --notes-file "$RUNNER_TEMP/notes.md"
