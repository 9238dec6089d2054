//! Builds the one SQL statement that commits a batch.
//!
//! Each table that has rows becomes `INSERT … SELECT unnest($1), unnest($2), …` in a `WITH` clause, with
//! one array per column. So a batch of any size is one round trip and one prepared statement.

use serde::Serialize;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgHasArrayType};
use sqlx::{Arguments, Encode, Postgres, Type};

#[derive(Default)]
pub struct Statement {
    clauses: Vec<String>,
    arguments: PgArguments,
    fault: Option<BoxDynError>,
}

pub struct Table<'a, R> {
    statement: &'a mut Statement,
    name: &'static str,
    rows: Vec<R>,
    names: Vec<&'static str>,
    /// What to select for each name.
    values: Vec<String>,
}

impl Statement {
    pub fn table<R>(&mut self, name: &'static str, rows: impl IntoIterator<Item = R>) -> Table<'_, R> {
        Table {
            statement: self,
            name,
            rows: rows.into_iter().collect(),
            names: Vec::new(),
            values: Vec::new(),
        }
    }

    /// The statement fails as a whole unless `epoch` is still the lease's.
    pub fn fenced(mut self, epoch: i64) -> Result<(String, PgArguments), BoxDynError> {
        let epoch = self.bind(epoch);
        let sql = format!("WITH {}\nSELECT assert_epoch({epoch})", self.clauses.join(",\n"));
        self.fault.map_or(Ok((sql, self.arguments)), Err)
    }

    fn bind<'q>(&mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> String {
        self.fault = self.fault.take().or(self.arguments.add(value).err());
        format!("${}", self.arguments.len())
    }
}

impl<R: Copy> Table<'_, R> {
    pub fn column<'q, T>(self, name: &'static str, value: impl Fn(R) -> T) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        let values = self.rows.iter().map(|row| value(*row)).collect();
        self.push(name, "", values)
    }

    /// A value that serialises as null is stored as SQL's NULL.
    pub fn json<T: Serialize>(self, name: &'static str, value: impl Fn(R) -> T) -> Self {
        let texts: Result<Vec<_>, _> =
            self.rows.iter().map(|row| serde_json::to_string(&value(*row))).collect();
        match texts {
            Ok(texts) => self.push(
                name,
                "::json",
                texts.into_iter().map(|text| (text != "null").then_some(text)).collect(),
            ),
            Err(fault) => {
                self.statement.fault = Some(fault.into());
                self
            }
        }
    }

    pub fn insert(self) {
        self.finish("into", Self::insert_sql);
    }

    /// Replaces the rows that agree in the first `key_columns` columns.
    pub fn upsert(self, key_columns: usize) {
        self.finish("into", |table| {
            let (key, others) = table.names.split_at(key_columns);
            let updates: Vec<String> =
                others.iter().map(|name| [name, " = excluded.", name].concat()).collect();
            let (insert, key, updates) = (table.insert_sql(), key.join(", "), updates.join(", "));
            format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {updates}")
        });
    }

    pub fn delete(self) {
        self.finish("out_of", |Self { name, names, values, .. }| {
            format!("DELETE FROM {name} WHERE ({}) IN (SELECT {})", names.join(", "), values.join(", "))
        });
    }

    fn push<'q, T>(mut self, name: &'static str, cast: &'static str, values: Vec<T>) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        if !values.is_empty() {
            self.names.push(name);
            // In `FROM`, Postgres would first copy each array into a store of its own.
            self.values.push(format!("unnest({}){cast}", self.statement.bind(values)));
        }
        self
    }

    fn insert_sql(&self) -> String {
        format!("INSERT INTO {} ({}) SELECT {}", self.name, self.names.join(", "), self.values.join(", "))
    }

    fn finish(self, label: &str, sql: impl FnOnce(&Self) -> String) {
        if !self.rows.is_empty() {
            let clause = format!("{label}_{} AS ({})", self.name, sql(&self));
            self.statement.clauses.push(clause);
        }
    }
}
