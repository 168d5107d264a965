//! Reads a profile back, and checks what the viewer would not: it validates nothing.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

pub struct Profile {
    pub meta: Value,
    pub threads: Vec<Thread>,
}

pub struct Thread {
    pub name: String,
    pub raw: Value,
    pub rows: Vec<Row>,
    pub markers: Vec<Marker>,
}

pub struct Row {
    pub time: f64,
    /// Root first; empty in a row without a stack.
    pub stack: Vec<Frame>,
    pub cpu_us: u64,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub name: String,
    /// Empty for JavaScript that has a file and a line.
    pub library: String,
    pub category: String,
    pub subcategory: String,
}

pub struct Marker {
    pub name: String,
    pub start: f64,
    pub length: Option<f64>,
    pub data: Value,
    pub stack: String,
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|index| index as usize)
}

/// `main;work`
pub fn path(stack: &[Frame]) -> String {
    stack.iter().map(|frame| frame.name.as_str()).collect::<Vec<_>>().join(";")
}

impl Profile {
    pub fn parse(json: &str) -> Self {
        assert!(json.starts_with(r#"{"meta":"#));
        let mut all: Value = serde_json::from_str(json).unwrap();
        let meta = all["meta"].take();
        assert_eq!(
            (&meta["version"], &meta["categories"][0]["color"]),
            (&29.into(), &"grey".into())
        );
        assert!(meta["interval"].as_f64().unwrap() > 0.0);
        assert!(["libs", "processes", "pausedRanges"].iter().all(|key| all[key].is_array()));

        let Value::Array(threads) = all["threads"].take() else { panic!("no threads") };
        let threads: Vec<_> =
            threads.into_iter().map(|thread| Thread::parse(thread, &meta)).collect();
        assert!(!threads.is_empty());
        let mut mains = HashSet::new();
        for thread in threads.iter().filter(|thread| thread.raw["name"] == "GeckoMain") {
            assert!(mains.insert(thread.raw["pid"].to_string()), "a process has two main threads");
        }
        Self { meta, threads }
    }

    pub fn names(&self) -> Vec<&str> {
        self.threads.iter().map(|thread| thread.name.as_str()).collect()
    }

    #[track_caller]
    pub fn thread(&self, name: &str) -> &Thread {
        let found = self.threads.iter().find(|thread| thread.name == name);
        found.unwrap_or_else(|| panic!("no `{name}` in {:?}", self.names()))
    }

    pub fn samples(&self) -> impl Iterator<Item = &Row> {
        self.threads.iter().flat_map(Thread::samples)
    }

    pub fn paths(&self) -> Vec<String> {
        self.samples().map(|row| path(&row.stack)).collect()
    }

    pub fn interval(&self) -> f64 {
        self.meta["interval"].as_f64().unwrap()
    }
}

impl Thread {
    fn parse(raw: Value, meta: &Value) -> Self {
        let strings = list(&raw["stringTable"]);
        let frames: Vec<_> =
            list(&raw["frameTable"]["data"]).iter().map(|row| frame(row, strings, meta)).collect();
        let nodes = list(&raw["stackTable"]["data"]);
        assert!(
            nodes
                .iter()
                .enumerate()
                .all(|(own, node)| index(&node[0]).is_none_or(|prefix| prefix < own))
        );
        let stack = |leaf: &Value| {
            let chain = std::iter::successors(index(leaf), |&node| index(&nodes[node][0]));
            let mut stack: Vec<_> =
                chain.map(|node| frames[index(&nodes[node][1]).unwrap()].clone()).collect();
            stack.reverse();
            stack
        };

        let rows = list(&raw["samples"]["data"]).iter().map(|row| Row {
            stack: stack(&row[0]),
            time: row[1].as_f64().unwrap(),
            cpu_us: row[2].as_u64().unwrap(),
        });
        let rows: Vec<_> = rows.collect();
        let range = 0.0..=meta["profilingEndTime"].as_f64().unwrap();
        assert!(
            rows.is_sorted_by(|a, b| a.time <= b.time)
                && rows.iter().all(|row| range.contains(&row.time))
        );

        let markers = list(&raw["markers"]["data"]).iter().map(|row| {
            let (start, end) = (row[1].as_f64().unwrap(), row[2].as_f64());
            assert!(range.contains(&start) && end.is_none_or(|end| end >= start));
            assert_eq!(row[3], u8::from(end.is_some()));
            assert!(index(&row[4]).unwrap() < list(&meta["categories"]).len());
            check_against_schema(&row[5], meta);
            Marker {
                name: text(&strings[index(&row[0]).unwrap()]),
                start,
                length: end.map(|end| end - start),
                stack: path(&stack(&row[5]["stack"]["samples"]["data"][0][0])),
                data: row[5].clone(),
            }
        });
        let markers = markers.collect();
        // The viewer shows a main thread under its process's name.
        let name = text(&raw[if raw["name"] == "GeckoMain" { "processName" } else { "name" }]);
        Self { name, raw, rows, markers }
    }

    pub fn samples(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| !row.stack.is_empty())
    }

    /// How many samples have each stack.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        self.samples().for_each(|row| *counts.entry(path(&row.stack)).or_default() += 1);
        counts
    }

    pub fn count_ending(&self, end: &str) -> usize {
        self.samples().filter(|row| path(&row.stack).ends_with(end)).count()
    }

    pub fn cpu_us(&self) -> u64 {
        self.rows.iter().map(|row| row.cpu_us).sum()
    }

    pub fn marked(&self, name: &str) -> Vec<&Marker> {
        self.markers.iter().filter(|marker| marker.name == name).collect()
    }

    /// Each marker's name, start and length in whole microseconds.
    pub fn spans(&self) -> Vec<(&str, u64, Option<u64>)> {
        let micros = |milliseconds: f64| (milliseconds * 1000.0).round() as u64;
        self.markers
            .iter()
            .map(|marker| (marker.name.as_str(), micros(marker.start), marker.length.map(micros)))
            .collect()
    }
}

fn frame(row: &Value, strings: &[Value], meta: &Value) -> Frame {
    let location = text(&strings[index(&row[0]).unwrap()]);
    let category = &list(&meta["categories"])[index(&row[1]).unwrap()];
    let native = location.strip_suffix(')').unwrap().rsplit_once(" (in ");
    assert!(native.is_some() || category["name"] == "JavaScript", "{location}");
    let (name, library) = native.unwrap_or((&location, ""));
    assert!(
        !name.starts_with("0x") && !library.contains(')') && !location.contains(['\n', '\r']),
        "{location}"
    );
    let subcategory = text(&list(&category["subcategories"])[index(&row[2]).unwrap()]);
    Frame {
        name: name.into(),
        library: library.into(),
        category: text(&category["name"]),
        subcategory,
    }
}

fn check_against_schema(data: &Value, meta: &Value) {
    let schema =
        list(&meta["markerSchema"]).iter().find(|schema| schema["name"] == data["type"]).unwrap();
    for (key, value) in data
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !["type", "stack"].contains(&key.as_str()))
    {
        let field = list(&schema["data"]).iter().find(|field| field["key"] == **key);
        assert!(
            field.is_some_and(|field| field["format"] == "string" || value.is_number()),
            "{key}: {value}"
        );
    }
}
