//! The addon inside the npm package. It has no rule of its own.
//!
//! A job comes in as JSON text and its answer leaves as bytes. Everything between, the building and
//! dropping of large values included, happens on a libuv thread. `lib/addon.js` is the only caller.

#[cfg(not(panic = "unwind"))]
compile_error!("the addon needs `panic = \"unwind\"`: an abort would end the host.");

mod approval;
mod job;
mod lines;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use napi::bindgen_prelude::{AsyncTask, Buffer};
use napi::{Env, Error, Result, Task};
use napi_derive::napi;
use treeseal::Progress;

/// One job, and the means to cancel it.
#[napi]
#[derive(Default)]
pub struct Call {
    progress: Arc<Progress>,
}

#[napi]
impl Call {
    /// A call that has not started.
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts the job, and promises its answer.
    #[napi]
    pub fn run(&self, job: String) -> AsyncTask<Work> {
        let progress = Arc::clone(&self.progress);
        AsyncTask::new(Work { job, progress })
    }

    /// Makes the job stop at its next read.
    #[napi]
    pub fn cancel(&self) {
        self.progress.cancel();
    }
}

/// Escapes what could forge a line, drive a terminal or reverse the direction of text.
#[napi]
pub fn printable(text: String) -> String {
    treeseal::text::printable(&text)
}

/// A job on its way through libuv's queue.
pub struct Work {
    job: String,
    progress: Arc<Progress>,
}

impl Task for Work {
    type Output = Vec<u8>;
    type JsValue = Buffer;

    fn compute(&mut self) -> Result<Vec<u8>> {
        // A panic that unwound into libuv would abort the host. Nothing it touched is used again.
        let work = AssertUnwindSafe(|| job::answer(&self.job, &self.progress).map(lines::encode));
        match catch_unwind(work) {
            Ok(answer) => answer.map_err(|error| Error::from_reason(error.to_string())),
            Err(panic) => Err(Error::from_reason(describe(&*panic))),
        }
    }

    fn resolve(&mut self, _: Env, answer: Vec<u8>) -> Result<Buffer> {
        Ok(answer.into())
    }
}

fn describe(panic: &dyn Any) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("treeseal panicked: {}", message.unwrap_or("no message"))
}
