//! Launchers that stand in for many programs, Node included, and choose one each time they run.

use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::path;
use crate::model::text::shell_word;

pub(crate) struct Dispatcher {
    whose: &'static str,
    /// The managers whose `which` command may name the program.
    managers: &'static [&'static str],
}

impl Dispatcher {
    /// The dispatcher at a real path, if it is one.
    pub(crate) fn at(real: &str) -> Option<Self> {
        let (folder, name) = path::split(real);
        let (whose, managers): (_, &[_]) = match name {
            "volta-shim" => ("Volta's", &["volta"]),
            "mise" => ("mise's", &["mise"]),
            "rtx" => ("rtx's", &["rtx"]),
            "asdf" => ("asdf's", &["asdf"]),
            "snap" => ("Snap's", &[]),
            _ if path::basename(folder) == "shims" => ("a version manager's", &["asdf", "mise", "nodenv"]),
            _ => return None,
        };
        Some(Self { whose, managers })
    }

    /// Refuses it as the command `name`, and says how to find the program.
    pub(crate) fn refuse_command(&self, code: Code, path: &str, name: &str) -> Finding {
        let name = shell_word(name);
        let asks = Vec::from_iter(self.managers.iter().map(|manager| format!("`{manager} which {name}`")));
        let find = match asks.as_slice() {
            [] => "Find the program among the package's own files".to_owned(),
            asks => format!("Ask where the program is with {}", asks.join(" or ")),
        };
        self.refuse(code, path).help(format!("{find}, and give that path as the command."))
    }

    pub(super) fn refuse(&self, code: Code, path: &str) -> Finding {
        let message = format!("is {} dispatcher, which chooses a program each time it runs", self.whose);
        Finding::new(code, path, message)
    }
}
