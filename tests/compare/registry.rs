//! An npm registry on the loopback interface, for the real `npm` to install and fetch from.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::common::{World, which};
use crate::published::{manifest, pack, text};

#[derive(Default)]
struct State {
    documents: HashMap<String, Vec<u8>>,
    requests: Vec<String>,
}

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        std::thread::spawn(move || listener.incoming().flatten().for_each(|it| answer(&it, &shared)));
        Self { url, state }
    }

    /// Gives a world the real `npm`, and this registry in its user's configuration.
    pub fn serve(&self, world: &World) {
        world.link("runtime/node", which("node"));
        world.link("runtime/npm", which("npm"));
        let settings = "audit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0";
        world.write("home/.npmrc", format!("registry={}\n{settings}\n", self.url));
    }

    /// Publishes a folder as the only version of its package, with `tar`'s flags.
    pub fn publish(&self, world: &World, folder: &str, flags: &[&str]) {
        let mut manifest = manifest(world, folder);
        let [name, version] = ["name", "version"].map(|key| text(&manifest[key]).to_owned());
        let tarball = format!("{name}/-/{version}.tgz");
        manifest["dist"] = json!({ "tarball": format!("{}{tarball}", self.url) });
        let index = json!({
            "name": name,
            "dist-tags": { "latest": version },
            "time": { &version: "2020-01-01T00:00:00.000Z" },
            "versions": { version: manifest },
        });
        let documents = &mut self.state.lock().unwrap().documents;
        documents.insert(tarball, fs::read(pack(world, folder, flags)).unwrap());
        documents.insert(name, index.to_string().into());
    }

    /// The names of the packages that were asked for.
    pub fn asked(&self) -> Vec<String> {
        let mut names = self.state.lock().unwrap().requests.clone();
        names.retain(|path| !path.contains("/-/"));
        names.sort();
        names.dedup();
        names
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let path = target[1..].replace("%2f", "/").replace("%2F", "/");
    let mut state = state.lock().unwrap();
    let (status, body) =
        state.documents.get(&path).map_or(("404 Not Found", &b"{}"[..]), |it| ("200 OK", it));
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    // npm hangs up on the rest of a batch once one package fails.
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
    state.requests.push(path);
}
