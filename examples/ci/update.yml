# Moves the lock file each week and opens a pull request with the upgrades. Copy it to .github/workflows/.
name: Update operators

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: update-operators

jobs:
  update:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      LOCK: olm.lock.json
      PULUMI_OLM_CATALOG: quay.io/operatorhubio/catalog:latest
      BRANCH: pulumi-olm/update
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm

      - run: npm ci

      - name: Keep catalogs and bundles between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/pulumi-olm
          key: pulumi-olm-${{ github.run_id }}
          restore-keys: pulumi-olm-

      - name: Move the lock
        env:
          CHANGES: ${{ runner.temp }}/changes.txt
        run: npx --no pulumi-olm update --lock "$LOCK" > "$CHANGES"

      - name: Open the pull request
        env:
          # A pull request that is opened with github.token doesn't start the preview by itself.
          GH_TOKEN: ${{ secrets.UPDATE_TOKEN }}
          CHANGES: ${{ runner.temp }}/changes.txt
          BODY: ${{ runner.temp }}/body.md
        run: |
          if git diff --quiet -- "$LOCK"; then exit 0; fi
          # Indented, a catalog's text is code, and can't form links or mentions.
          sed 's/^/    /' "$CHANGES" > "$BODY"
          git switch --create "$BRANCH"
          git -c user.name="github-actions[bot]" -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --message "Update operators" -- "$LOCK"
          gh auth setup-git
          git push --force origin "$BRANCH"
          open=$(gh pr list --head "$BRANCH" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body-file "$BODY"
          else
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "Update operators" --body-file "$BODY"
          fi
