//! `web.db`: a team's accounts, and the browsers that are logged in. It holds secrets only as hashes.

use std::path::Path;

use anyhow::{anyhow, ensure};
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use rusqlite::{Row, params};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::config::ConfigError;
use crate::system::fs::Database;
use crate::system::process::{now_ms, secret};
use crate::system::text::{headline, sha256};

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE accounts (
        id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, password TEXT NOT NULL, max_cost REAL, max_tokens INTEGER);
    CREATE TABLE logins (
        id TEXT PRIMARY KEY, account TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
        is_paired INTEGER NOT NULL, created_ms INTEGER NOT NULL, seen_ms INTEGER NOT NULL)";

/// A login that is not used for so long ends.
const LOGIN_DAYS: i64 = 30;
const MAX_LOGINS: u32 = 100;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=256;

pub struct Accounts(Database);

#[derive(Serialize)]
pub struct Account {
    /// Never that of an earlier account with the same name. It names the member's folder.
    pub id: String,
    pub name: String,
    #[serde(skip)]
    pub password_hash: String,
    /// For a day; `None` leaves it to the settings.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u32>,
}

#[derive(Clone, Default, Serialize)]
pub struct Login {
    /// Empty for a program that sends the server's token.
    pub id: String,
    /// Empty when there is no team.
    #[serde(skip)]
    pub account: String,
    pub label: String,
    pub is_paired: bool,
    pub created_ms: i64,
    pub seen_ms: i64,
}

/// A name as it is stored: full-width and capital letters make no other account.
pub fn plain_name(name: &str) -> String {
    crate::system::text::clip(name.trim(), 200).nfkc().collect::<String>().to_lowercase()
}

fn hashed(password: &str) -> anyhow::Result<String> {
    let rule = format!("a password has {} to {} characters.", PASSWORD_CHARS.start(), PASSWORD_CHARS.end());
    ensure!(PASSWORD_CHARS.contains(&password.chars().count()), ConfigError(rule));
    let hash = Argon2::default().hash_password(password.nfc().collect::<String>().as_bytes());
    hash.map(|hash| hash.to_string()).map_err(|why| anyhow!("cannot hash the password: {why}"))
}

fn login(row: &Row<'_>) -> rusqlite::Result<Login> {
    let (id, account, _, label, is_paired, created_ms, seen_ms): (_, _, String, _, _, _, _) = row.try_into()?;
    Ok(Login { id, account, label, is_paired, created_ms, seen_ms })
}

fn account(row: &Row<'_>) -> rusqlite::Result<Account> {
    let (id, name, password_hash, max_cost, max_tokens) = row.try_into()?;
    Ok(Account { id, name, password_hash, max_cost, max_tokens })
}

fn oldest_ms() -> i64 {
    now_ms() as i64 - LOGIN_DAYS * 86_400_000
}

impl Accounts {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        Database::open(folder.join("web.db"), VERSION, SCHEMA).map(Self)
    }

    pub fn accounts(&self) -> anyhow::Result<Vec<Account>> {
        self.0.rows("SELECT * FROM accounts ORDER BY name", [], account)
    }

    pub fn account(&self, id: &str) -> anyhow::Result<Option<Account>> {
        Ok(self.0.rows("SELECT * FROM accounts WHERE id = ?", [id], account)?.pop())
    }

    pub fn named(&self, name: &str) -> anyhow::Result<Option<Account>> {
        Ok(self.0.rows("SELECT * FROM accounts WHERE name = ?", [plain_name(name)], account)?.pop())
    }

    /// Returns its id.
    pub fn add(&self, name: &str, password: &str) -> anyhow::Result<String> {
        let name = plain_name(name);
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().count() <= 32
            && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        let rule = "a name has up to 32 letters, digits, \".\", \"_\" and \"-\", and starts with a letter or a digit.";
        ensure!(is_name, ConfigError(rule.to_owned()));
        let id = format!("{name}-{}", secret(8)?);
        let statement = "INSERT OR IGNORE INTO accounts (id, name, password) VALUES (?, ?, ?)";
        let added = self.0.execute(statement, [&id, &name, &hashed(password)?])?;
        ensure!(added == 1, ConfigError(format!("the name \"{name}\" is taken. Choose another.")));
        Ok(id)
    }

    /// The account's id, if the password is its own. An unknown name takes as long as a wrong password.
    pub fn verify(&self, name: &str, password: &str) -> anyhow::Result<Option<String>> {
        let Some(account) = self.named(name)? else { return hashed("no such account").map(|_| None) };
        let password = password.nfc().collect::<String>();
        let is_right = PasswordHash::new(&account.password_hash)
            .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok());
        Ok(is_right.then_some(account.id))
    }

    /// Ends all of its logins but `kept`.
    pub fn set_password(&self, id: &str, password: &str, kept: &str) -> anyhow::Result<()> {
        let hash = hashed(password)?;
        self.0.change(|change| {
            change.execute("UPDATE accounts SET password = ? WHERE id = ?", [&hash, id])?;
            change.execute("DELETE FROM logins WHERE account = ? AND id != ?", [id, kept]).map(drop)
        })
    }

    pub fn set_budget(&self, Account { id, max_cost, max_tokens, .. }: &Account) -> anyhow::Result<()> {
        let statement = "UPDATE accounts SET max_cost = ?, max_tokens = ? WHERE id = ?";
        self.0.execute(statement, params![max_cost, max_tokens, id]).map(drop)
    }

    pub fn remove(&self, id: &str) -> anyhow::Result<()> {
        self.0.change(|change| {
            change.execute("DELETE FROM accounts WHERE id = ?", [id])?;
            change.execute("DELETE FROM logins WHERE account = ?", [id]).map(drop)
        })
    }

    /// Returns the two halves of its secret: a cookie, and a key for the page. Any server on another port of
    /// this host gets the cookie, and any script in the page could read the key; neither is enough.
    pub fn log_in(&self, account: &str, label: &str, is_paired: bool) -> anyhow::Result<(String, String)> {
        let (id, cookie, key, now) = (secret(12)?, secret(32)?, secret(32)?, now_ms() as i64);
        let hash = sha256(format!("{cookie} {key}"));
        self.0.change(|change| {
            let values = params![id, account, hash, headline(label, 60), is_paired, now, now];
            change.execute("INSERT INTO logins VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
            let surplus = "DELETE FROM logins WHERE seen_ms < ?1 OR id IN
                (SELECT id FROM logins WHERE account = ?2 ORDER BY seen_ms DESC LIMIT -1 OFFSET ?3)";
            change.execute(surplus, params![oldest_ms(), account, MAX_LOGINS])
        })?;
        Ok((cookie, key))
    }

    pub fn recognise(&self, cookie: &str, key: &str) -> anyhow::Result<Option<Login>> {
        let (values, now) = (params![sha256(format!("{cookie} {key}")), oldest_ms()], now_ms() as i64);
        let found = self.0.rows("SELECT * FROM logins WHERE hash = ? AND seen_ms >= ?", values, login)?.pop();
        if let Some(login) = found.as_ref().filter(|login| now - login.seen_ms > 60_000) {
            self.0.execute("UPDATE logins SET seen_ms = ? WHERE id = ?", params![now, login.id])?;
        }
        Ok(found)
    }

    pub fn logins(&self, account: &str) -> anyhow::Result<Vec<Login>> {
        let query = "SELECT * FROM logins WHERE account = ? AND seen_ms >= ? ORDER BY created_ms";
        self.0.rows(query, params![account, oldest_ms()], login)
    }

    pub fn still_holds(&self, Login { id, .. }: &Login) -> bool {
        id.is_empty()
            || self.0.rows("SELECT 1 FROM logins WHERE id = ?", [id], |_| Ok(())).is_ok_and(|it| !it.is_empty())
    }

    /// Says whether the account had such a login.
    pub fn revoke(&self, account: &str, id: &str) -> anyhow::Result<bool> {
        Ok(self.0.execute("DELETE FROM logins WHERE account = ? AND id = ?", [account, id])? == 1)
    }
}
