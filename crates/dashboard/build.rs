//! Builds the web app into `OUT_DIR`, and leaves the source folder as it is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const FILES: [&str; 5] = ["package.json", LOCK, "index.html", "tsconfig.json", "vite.config.ts"];
const LOCK: &str = "package-lock.json";
const LEAST_NODE: u32 = 18;

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let (app, site) = (out.join("web"), out.join("site"));
    for folder in [&app.join("src"), &site] {
        _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
    }
    for name in FILES {
        println!("cargo::rerun-if-changed=web/{name}");
        fs::copy(Path::new("web").join(name), app.join(name))?;
    }
    println!("cargo::rerun-if-changed=web/src");
    dircpy::copy_dir("web/src", app.join("src"))?;

    if let Err(lack) = install(&app) {
        println!("cargo::warning=the server is built without its dashboard: {lack}");
        println!("cargo::rustc-env=DASHBOARD_LACK={lack}");
        // A file that is never there, so that every build tries again.
        println!("cargo::rerun-if-changed={}", site.join("index.html").display());
        return Ok(());
    }
    let build = ["node_modules/vite/bin/vite.js", "build", "--outDir", "../site", "--emptyOutDir"];
    run("node", &build, &app).map(drop).map_err(io::Error::other)
}

/// The error is what this machine lacks, on one line.
fn install(app: &Path) -> Result<(), String> {
    let version = run("node", &["--version"], app).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
    if major < Some(LEAST_NODE) || run("npm", &["--version"], app).is_err() {
        return Err(format!("Node.js {LEAST_NODE} or later, with npm, was not found"));
    }
    let (wanted, installed) = (app.join(LOCK), app.join("node_modules").join(LOCK));
    if fs::read(&wanted).ok() != fs::read(&installed).ok() {
        run("npm", &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--loglevel=error"], app)
            .map_err(|said| {
                format!("npm could not fetch its packages: {}", said.lines().next().unwrap_or_default())
            })?;
        // If this fails, the packages are only fetched again.
        _ = fs::copy(wanted, installed);
    }
    Ok(())
}

/// What the program printed, or its complaint.
fn run(program: &str, arguments: &[&str], folder: &Path) -> Result<String, String> {
    let done = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output()
        .map_err(|fault| fault.to_string())?;
    let [output, complaint] =
        [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if done.status.success() { Ok(output) } else { Err(complaint) }
}
