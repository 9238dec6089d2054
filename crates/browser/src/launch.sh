find_chromium() {
  playwright=${PLAYWRIGHT_BROWSERS_PATH:-${HOME:-}/.cache/ms-playwright}
  for name in chromium chromium-browser google-chrome google-chrome-stable chrome headless_shell \
    chrome-headless-shell "${CHROME_BIN:-}" "${CHROME_PATH:-}" \
    "$playwright"/chromium*/*/chrome-headless-shell "$playwright"/chromium*/*/headless_shell \
    "$playwright"/chromium*/*/chrome; do
    chromium=$(command -v "$name") && [ -f "$chromium" ] && [ -x "$chromium" ] && return 0
  done
  return 1
}
# The code is NOT_FOUND in launch.rs. 127 would also be that of a missing library.
find_chromium || exit 86

# Whatever Chromium writes goes here, and never to the working folder.
profile=$(mktemp -d /tmp/chromium.XXXXXX 2>/dev/null) || profile=/tmp
export HOME="$profile" TMPDIR="$profile" XDG_CONFIG_HOME="$profile" XDG_CACHE_HOME="$profile" XDG_DATA_HOME="$profile"
ulimit -c 0
# No switch stops the download of a spelling dictionary.
mkdir -p "$profile/profile/Default" &&
  echo '{"browser":{"enable_spellchecking":false},"spellcheck":{"dictionary":""}}' >"$profile/profile/Default/Preferences"
export no_proxy="localhost,127.0.0.1,[::1],0.0.0.0,${no_proxy:-${NO_PROXY:-}}"

# Chromium's own sandbox needs user namespaces, which ours forbids. Without site isolation, one
# session reaches every frame. /tmp has a size limit, which /dev/shm lacks. Some components
# look for updates in spite of the switch against that, so they get nowhere to look.
exec "$chromium" --headless --remote-debugging-pipe --user-data-dir="$profile/profile" \
  --no-sandbox --disable-site-isolation-trials --disable-dev-shm-usage --disable-gpu \
  --no-startup-window --no-first-run --no-default-browser-check --password-store=basic --mute-audio \
  --disable-background-networking --disable-component-update --disable-sync --disable-extensions \
  --disable-default-apps --disable-component-extensions-with-background-pages --disable-breakpad \
  --disable-domain-reliability --disable-client-side-phishing-detection --disable-field-trial-config \
  --disable-features=AutofillServerCommunication,BackForwardCache,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,Translate \
  --disable-smooth-scrolling --allow-insecure-localhost --log-level=3 --component-updater=url-source=about:blank \
  3<&0 4>&1 </dev/null >&2
