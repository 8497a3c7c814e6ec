//! The prototypes of the library's functions, for calls that have seen no header and for the `__builtin_` names.

use isakit_hir::Expr;

use super::call::Callee;
use super::external::{External, ExternalId, State};
use super::{Checker, Value};
use crate::ast::Name;
use crate::origin::{At, Checked};
use crate::types::{Kind, Precision, Rank, Signature, Type};

/// The result and then the parameters, in the letters of [`Checker::lettered`]. A dot stands for `...`.
const PROTOTYPES: [(&str, &str); 33] = [
    ("v", "abort __pass_floats __long_double_needs_isakit_to_link"),
    ("vi", "exit _Exit _exit"),
    ("vp", "free __alloca_release"),
    ("p", "__alloca_mark"),
    ("pz", "malloc __alloca"),
    ("pzz", "calloc"),
    ("ppz", "realloc"),
    ("pppz", "memcpy memmove mempcpy"),
    ("ppiz", "memset memchr"),
    ("ippz", "memcmp bcmp"),
    ("vpz", "bzero"),
    ("zs", "strlen"),
    ("zss", "strspn strcspn"),
    ("ss", "strdup"),
    ("sss", "strcpy stpcpy strcat strstr strpbrk"),
    ("sssz", "strncpy strncat"),
    ("ssi", "strchr strrchr"),
    ("iss", "strcmp vprintf"),
    ("issz", "strncmp"),
    ("is", "puts"),
    ("ii", "putchar abs"),
    ("ll", "labs"),
    ("LL", "llabs"),
    ("is.", "printf scanf"),
    ("iss.", "sprintf sscanf"),
    ("ips.", "fprintf fscanf"),
    ("iszs.", "snprintf"),
    ("isss", "vsprintf"),
    ("iszss", "vsnprintf"),
    ("ipss", "vfprintf"),
    ("xx", "fabs sqrt cbrt floor ceil trunc round rint nearbyint exp exp2 log log2 log10 sin cos tan asin acos atan"),
    ("xxx", "pow fmod atan2 hypot fmin fmax copysign nextafter"),
    ("xxi", "ldexp scalbn"),
];

/// In a mathematical function, `x` becomes the float that the name's suffix asks for.
pub(super) fn prototype(name: &str) -> Option<String> {
    let find =
        |name: &str| PROTOTYPES.iter().find(|entry| entry.1.split(' ').any(|own| own == name)).map(|entry| entry.0);
    let suffixed = |suffix, letter| {
        Some(find(name.strip_suffix(suffix)?)?.strip_prefix('x').map(|rest| format!("x{rest}"))?.replace('x', letter))
    };
    find(name).map(|letters| letters.replace('x', "d")).or_else(|| suffixed('f', "f")).or_else(|| suffixed('l', "D"))
}

impl<'a> Checker<'a> {
    pub(super) fn implicit_callee(&mut self, name: Name<'a>) -> Checked<Callee> {
        let Name { text, at } = name;
        let plain = text.strip_prefix("__builtin_").unwrap_or(text);
        let signature = match prototype(plain) {
            Some(letters) => self.lettered_signature(&letters),
            None if plain != text => return at.refuse(&format!("`{text}` is")),
            None => Signature::unknown(self.types.plain_int().into()),
        };
        if plain != text {
            return self.library_callee(plain, signature, at);
        }
        let earlier = self.linked.get(text).map(|&id| &self.externals[id]);
        match earlier
            .filter(|earlier| earlier.state > State::Implicit)
            .and_then(|earlier| self.types.signature(earlier.ty))
        {
            Some(declared) => self.library_callee(text, declared.clone(), at),
            None => {
                if earlier.is_none() {
                    let warning = at.error(format!("`{text}` is called without a declaration"));
                    self.warnings.push(warning.help("include its header, or declare it before this"));
                }
                self.library_callee(text, signature, at)
            }
        }
    }

    /// Where further arguments go depends on the prototype, so `int printf();` is given its own.
    pub(super) fn with_known_prototype(&mut self, name: &str, id: ExternalId, declared: Signature) -> Signature {
        let is_open = !declared.has_prototype && self.externals[id].state != State::Defined;
        match is_open.then(|| prototype(name)).flatten().filter(|letters| letters.ends_with('.')) {
            Some(letters) => Signature { result: declared.result, ..self.lettered_signature(&letters) },
            None => declared,
        }
    }

    /// Calls a function that is in [`PROTOTYPES`], with arguments of just its types.
    pub(super) fn library_call(&mut self, name: &'static str, arguments: Vec<Expr>, at: At) -> Checked<Expr> {
        let signature = self.lettered_signature(&prototype(name).expect("the table has it"));
        let values =
            arguments.into_iter().zip(signature.parameters.iter()).map(|(expr, &ty)| Value { expr, ty, at }).collect();
        let callee = self.library_callee(name, signature, at)?;
        Ok(self.invoke(callee, values, at)?.expr)
    }

    /// The file may yet declare the function otherwise, so the call goes through its address.
    pub(super) fn library_callee(&mut self, name: &'a str, signature: Signature, at: At) -> Checked<Callee> {
        let ty = self.types.function(signature.clone());
        let new = || self.externals.push(External::new(name, ty, State::Implicit, at));
        let id = *self.linked.entry(name).or_insert_with(new);
        if !self.externals[id].ty.is_function() {
            return Err(at.error(format!("this calls `{name}`")).label(self.externals[id].at, "which is a variable"));
        }
        Ok(Callee { address: self.external_place(id, at).address, signature, direct: None })
    }

    pub(super) fn lettered_signature(&mut self, letters: &str) -> Signature {
        let mut types = letters.trim_end_matches('.').chars().map(|letter| self.lettered(letter));
        let result = types.next().expect("there is a result");
        Signature { result, parameters: types.collect(), has_prototype: true, is_variadic: letters.ends_with('.') }
    }

    fn lettered(&mut self, letter: char) -> Type {
        match letter {
            'i' => self.types.plain_int().into(),
            'l' => self.types.int(Rank::Long, true).into(),
            'L' => self.types.int(Rank::LongLong, true).into(),
            'z' => self.types.size_int().into(),
            'f' => Kind::Float(Precision::Single).into(),
            'd' => Kind::Float(Precision::Double).into(),
            'D' => Kind::Float(Precision::Long).into(),
            'p' => self.types.void_pointer(),
            's' => self.types.pointer_to(self.types.char().into()),
            _ => Kind::Void.into(),
        }
    }
}
