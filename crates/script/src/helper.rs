//! The process in which QuickJS runs: one request on its standard input, and one answer on its output.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{Read, stdin, stdout};

use nix::sys::resource::{Resource, setrlimit};
use rquickjs::context::intrinsic::{Eval, Json, MapSet, Proxy, RegExp, RegExpCompiler};
use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Object, Runtime};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const ARGUMENT: &str = "__script";
/// Of the processor, so that a busy machine fails no expression.
pub const CPU_SECONDS: u64 = 1;
const HEAP_BYTES: usize = 16 << 20;
const STACK_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Check(Vec<String>),
    /// `globals` and each of `outputs` are JSON.
    Evaluate {
        source: String,
        globals: String,
        outputs: BTreeMap<String, String>,
    },
}

/// Call this first in `main`. It returns unless this process is the helper.
pub fn become_helper_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|first| first == ARGUMENT) {
        let answer = serve().map_err(|fault| fault.to_string());
        std::process::exit(serde_json::to_writer(stdout(), &answer).is_err().into());
    }
}

fn serve() -> Result<Value, Box<dyn Error>> {
    setrlimit(Resource::RLIMIT_CPU, CPU_SECONDS, CPU_SECONDS)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    #[cfg(target_os = "linux")]
    give_up_files_and_network()?;
    let mut request = Vec::new();
    stdin().read_to_end(&mut request)?;
    let request = serde_json::from_slice(&request)?;

    let runtime = Runtime::new()?;
    runtime.set_memory_limit(HEAP_BYTES);
    runtime.set_max_stack_size(STACK_BYTES);
    // Without `Date`, timers or weak references, the same scope always gives the same value.
    let context = Context::custom::<(Eval, Json, MapSet, Proxy, RegExp, RegExpCompiler)>(&runtime)?;
    let answer = context.with(|js| answer(&js, request).catch(&js).map_err(describe));
    // The process ends here, and a heap that has run out is better left alone.
    std::mem::forget((context, runtime));
    Ok(answer?)
}

/// Without the stack, which is the prelude's.
fn describe(fault: CaughtError<'_>) -> String {
    match fault {
        CaughtError::Exception(exception) => exception.message().unwrap_or_default(),
        CaughtError::Value(_) => "out of memory".to_owned(),
        CaughtError::Error(error) => error.to_string(),
    }
}

fn answer(js: &Ctx<'_>, request: Request) -> rquickjs::Result<Value> {
    let prelude: Object = js.eval(include_str!("prelude.js"))?;
    match request {
        Request::Check(sources) => {
            let check: Function = prelude.get("check")?;
            sources.into_iter().map(|source| Ok(json!(check.call::<_, Option<String>>((source,))?))).collect()
        }
        Request::Evaluate { source, globals, outputs } => {
            let nodes: Vec<String> = outputs.keys().cloned().collect();
            let read = Function::new(js.clone(), move |node: String| outputs.get(&node).cloned())?;
            Ok(prelude
                .get::<_, Function>("evaluate")?
                .call::<_, String>((source, globals, nodes, read))?
                .into())
        }
    }
}

/// Scripts have no I/O. This is for one that has broken the interpreter, on kernels that have Landlock.
#[cfg(target_os = "linux")]
fn give_up_files_and_network() -> Result<(), landlock::RulesetError> {
    use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, Scope};

    let rules = Ruleset::default().handle_access(AccessFs::from_all(ABI::V6))?;
    let rules = rules.handle_access(AccessNet::from_all(ABI::V6))?.scope(Scope::from_all(ABI::V6))?;
    rules.create()?.restrict_self().map(drop)
}
