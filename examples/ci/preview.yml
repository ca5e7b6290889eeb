# Previews each pull request and posts what would happen to the operators. Copy it to .github/workflows/.
name: Preview

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    # A pull request from a fork gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      STACK: production
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm

      - run: npm ci

      # With no command, this only installs the Pulumi CLI.
      - uses: pulumi/actions@v6

      - name: Keep catalogs and bundles between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/pulumi-olm
          key: pulumi-olm-${{ github.run_id }}
          restore-keys: pulumi-olm-

      - name: Preview
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_OLM_REPORT: ${{ runner.temp }}/report.md
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.READ_ONLY_KUBECONFIG }}
        shell: bash
        run: |
          (umask 077 && printf '%s\n' "$KUBECONFIG_TEXT" > "$KUBECONFIG")
          pulumi preview --stack "$STACK" --diff --suppress-outputs --color never | tee "$RUNNER_TEMP/preview.log"

      # A program that has dropped pulumi-olm, or a cluster's provider, can't report what leaves with it.
      - name: Add what Pulumi deletes
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}
        run: |
          [ -f report.md ] || echo "**The preview wrote no report on operators.** See its log." > report.md
          grep -A1 -E -e '- pulumi-olm:index:(Extension|Operand): \(delete' preview.log |
            sed -nE 's/.*pulumi-olm:index:(\w+)::(.{1,100}).*\]$/    \1 \2/p' > deleted.txt
          if [ -s deleted.txt ]; then
            printf '\n**Extensions and Operands that leave the stack, by Pulumi: %s**\n\n' "$(wc -l < deleted.txt)" >> report.md
            head -n 40 deleted.txt >> report.md
          fi

      # Also after a failed preview, whose report names the blockers.
      - name: Post the report
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          REPORT: ${{ runner.temp }}/report.md
        run: |
          cat "$REPORT" >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --body-file "$REPORT" --edit-last --create-if-none
