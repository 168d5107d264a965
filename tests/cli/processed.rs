//! Reads a processed profile back, and checks its tables.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::run;
use crate::profile::{list, text};

pub struct Processed(pub Value);

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub name: String,
    /// The row of its function, which is one node in the call tree.
    pub func: usize,
    pub library: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub has_inline_badge: bool,
    pub is_script: bool,
}

pub struct Sample {
    pub time: f64,
    /// Root first.
    pub stack: Vec<Frame>,
    pub weight: f64,
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|index| index as usize)
}

impl Sample {
    pub fn path(&self) -> String {
        self.stack.iter().map(|frame| frame.name.as_str()).collect::<Vec<_>>().join(";")
    }
}

impl Processed {
    pub fn of(args: &[&str], input: impl AsRef<[u8]>) -> Self {
        Self::parse(run(args, input).text())
    }

    pub fn parse(json: &str) -> Self {
        let all: Value = serde_json::from_str(json).unwrap();
        assert_eq!(all["meta"]["preprocessedProfileVersion"], 66);
        let of_threads = list(&all["threads"])
            .iter()
            .flat_map(|thread| [&thread["samples"], &thread["markers"]]);
        for table in all["shared"]
            .as_object()
            .unwrap()
            .values()
            .chain(of_threads)
            .filter_map(Value::as_object)
        {
            for (name, column) in table.iter().filter(|(_, column)| column.is_array()) {
                assert_eq!(table["length"], list(column).len(), "{name}");
            }
        }
        assert!(list(&all["threads"]).iter().all(|thread| thread["pid"].is_string()));
        Self(all)
    }

    pub fn names(&self) -> Vec<String> {
        list(&self.0["threads"]).iter().map(|thread| text(&thread["name"])).collect()
    }

    pub fn weight_type(&self, thread: usize) -> String {
        text(&self.0["threads"][thread]["samples"]["weightType"])
    }

    /// The rows that have a stack.
    pub fn samples(&self, thread: usize) -> Vec<Sample> {
        let (table, mut time, mut samples) =
            (&self.0["threads"][thread]["samples"], 0.0, Vec::new());
        for (row, stack) in list(&table["stack"]).iter().enumerate() {
            time += table["timeDeltas"][row].as_f64().unwrap();
            let weight = table["weight"][row].as_f64().unwrap_or(1.0);
            samples.extend(index(stack).map(|stack| Sample {
                time,
                stack: self.stack(stack),
                weight,
            }));
        }
        samples
    }

    /// The weight of each stack, to the nanosecond.
    pub fn weights(&self, thread: usize) -> BTreeMap<String, f64> {
        let mut weights = BTreeMap::<_, f64>::new();
        for sample in self.samples(thread) {
            *weights.entry(sample.path()).or_default() += sample.weight;
        }
        weights.values_mut().for_each(|weight| *weight = (*weight * 1e6).round() / 1e6);
        weights
    }

    /// The text of each file that is embedded, by its recorded path.
    pub fn embedded(&self) -> BTreeMap<String, String> {
        let sources = &self.0["shared"]["sources"];
        let files = list(&sources["filename"]).iter().zip(list(&sources["content"]));
        files
            .filter_map(|(name, content)| Some((self.string(name), content.as_str()?.into())))
            .collect()
    }

    pub fn stack(&self, row: usize) -> Vec<Frame> {
        let table = &self.0["shared"]["stackTable"];
        let mut stack = match index(&table["prefixOffset"][row]).unwrap() {
            0 => Vec::new(),
            offset => self.stack(row - offset),
        };
        stack.push(self.frame(index(&table["frame"][row]).unwrap()));
        stack
    }

    fn frame(&self, row: usize) -> Frame {
        let shared = &self.0["shared"];
        let (frames, funcs) = (&shared["frameTable"], &shared["funcTable"]);
        let func = index(&frames["func"][row]).unwrap();
        Frame {
            name: self.string(&funcs["name"][func]),
            func,
            library: self
                .string(&shared["resourceTable"]["name"][index(&funcs["resource"][func]).unwrap()]),
            file: index(&funcs["source"][func])
                .map(|source| self.string(&shared["sources"]["filename"][source])),
            line: frames["line"][row].as_u64(),
            has_inline_badge: frames["inlineDepth"][row] != 0
                && !frames["nativeSymbol"][row].is_null(),
            is_script: funcs["isJS"][func] == true,
        }
    }

    pub fn string(&self, number: &Value) -> String {
        text(&self.0["shared"]["stringArray"][index(number).unwrap()])
    }
}
