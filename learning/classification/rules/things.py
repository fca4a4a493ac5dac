"""What a failure can be about, in English, Indonesian, Japanese, Chinese and Russian."""

from learning.classification.rules.rule import either

ELEMENT = """
    elements?, locators?, selectors?, x path, buttons?, btn, check box*, radio, drop down*,
    combo box, text (box|area|field), (input|search|edit|form|password|login|email) (box|field|bar),
    menus?, menu items?, tool bar, icons?, controls?$,
    (the|a|no|this|that|target|edit|ui) controls?, controls? (is|was|not|with|named|could|has|did),
    i frames?, shadow (root|dom), dom,
    (ui|accessibility|automation|a11y|ax|view) (tree|hierarchy|node|object|item), automation id,
    (list|tree|tab) item, hyperlink, (click|tap|drop|drag) target, side bar, slider, toggle,
    date picker, spinner, anchor, canvas, ribbon, aria, test id, bounding (box|rect*),
    (link|field|label|row|cell|option|tab|input|form|image|text) ... (on|in) the (page|screen|form),
    get by (role|text|label|placeholder|test id), query selector*, nth (child|of type),
    control type, accessibility id, (detached|dom|stale|the|a) node, node handle,
    (current|page|latest|last) snap shot, ref e#, (the|child|parent|target) frame, ax ui*,
    (no|the|target|matching) views? (in|with|match*), hierarchy, css, auto it, auto hot key,
    link (text|named|labell?ed),
    (field|input|box|link|row|item|option|cell) (labell?ed|captioned|titled),
    by (id|name|text|label|class name|css selector|tag name|link text|type|desc),
    with (id|text) matcher, view matcher, matcher,
    (list|scroll|recycler|text|image|web|table|collection) view, edit text,
    (xcui|automation|web|mobile|html) element, static text, scroll bar, status bar, title bar,
    nav bar, tab bar, search results? (link|item), carousel, accordion, thumbnail,
    hit (point|test*|target|box), touch target, (file|colou?r|time) (picker|chooser), shadow host,
    content editable, inner (text|html), (submit|save|ok|next|login|close|cancel) (link|control),
    bidang (input|isian), formulir,
    (chat|message|comment|reply|prompt|compose) (box|input|field|area), frame (went|was|is|named),
    page (fill|click|hover|check|type|press|tap|select option|wait for selector), (on|with|id) r id,
    frame ~ (went away|detached|navigated), page should, (soft )?key board (is|was|not|did), picker,
    (an?|the|no|any|matching|zero|target|child|parent) widgets?,
    widgets? (with|matching|named|tree), (the|a|task|left|right|side|preview) pane,
    (the|message|chat) composer, resource id (com|android), sikuli*, elemen, tombol,
    kolom (input|isian|teks|pencarian), kotak (teks|centang), ikon, tautan, pemilih,
    kotak (dialog|pencarian), kolom (kata|nama|email|sandi), 要素, ボタン, セレクタ, ロケータ,
    入力フィールド, テキストボックス, チェックボックス, メニュー, アイコン, コントロール, リンク,
    プルダウン, ドロップダウン, エレメント, 元素, 按钮, 按鈕, 控件, 选择器, 定位器, 输入框, 文本框,
    下拉, 菜单, 图标, 复选框, 入力(ボックス|エリア|項目), 欄, ラジオ, リスト(ボックス|項目), コンボ,
    フレーム, 選択肢, 单选, 链接, 选项卡, 列表项, 编辑框, 搜索框, 滑块, 標籤, 登录框, элемент,
    кнопк, селектор, локатор, пол[ея] ввода, меню, значок, иконк, флажок, контрол[ае]?>,
    ссылк[аиуе] (на странице|«), выпадающ, чекбокс, переключател, фрейм, виджет, пункт меню,
    пол[ея] «
"""
WINDOW = """
    window, (no|top level|matching|open|visible|any) windows, dialog*, hwnd, tabs?, pop up,
    (main|login) form, (no|window) handles?, cd window,
    (browser|app|application|main|target|parent|child) windows,
    (action|bottom|consent|modal|share) sheet, message box, alert box, browsing context,
    (save|open|print|file|login|alert|the) ~ box, jendela, ウィンドウ, ウインドウ, ダイアログ, タブ,
    画面, 窗口, 窗体, 視窗, 对话框, 标签页, 弹框, 页签, 界面, ポップアップ, окн[оаеу], окон>,
    вкладк, диалог
"""
ELEMENT_OR_WINDOW = either(ELEMENT, WINDOW)
OVERLAY = """
    overlay*, modal, pop up*, backdrop, dialog*, toast, tool tip, interstitial, splash,
    (another|other|different) (element|window|control|view), sticky (header|footer), veil, scrim,
    curtain, (loading|busy) (mask|screen|indicator|layer), cookie (notice|bar|wall|consent),
    (consent|bottom) sheet, drawer, light box, snack bar,
    (cookie|promo|consent|ad|sticky|a|the) banner, (elemen|jendela) lain, モーダル, ポップアップ,
    オーバーレイ, ダイアログ, バナー, 弹窗, 弹出, 遮罩, 浮层, 对话框, 蒙层, マスク, модальн,
    всплывающ, оверле, баннер
"""
GESTURE = """
    click*, hover*, drag*, scroll*, swipe*, key (strokes?|press*), send keys, typing, mouse,
    pointer (events?|input|move*|action*), cursor position, (the|mouse) pointer,
    touch (input|events?), key board (input|focus), hot key, double click*, long press*,
    press(ed|ing) (on|the|enter|tab), (a|the) press, pinch*, key (down|up), fill in, keys were,
    ketuk*, type into, tap(s|ped|ping)?, (meng|di)?klik, kursor, menekan, ditekan, クリック, タップ,
    押下, キー入力, 点击, 单击, 點擊, マウス, カーソル, 鼠标, 光标, 押そう, 押せ, ドラッグ,
    スクロール, ホバー, 双击, 拖动, 拖拽, 滑动, 滚动, 按键, клик, нажат, нажа[лв], щелч, мыш[иь],
    курсор, прокрут, перетаск, навед, тап>, для ввода
"""
FOCUS = """
    focus*, unfocused, refocus*, fore ground, front most, (to|in) (the )?front, set input focus,
    (had|has|have|holds?|took|owns?) the key board, active (app|application|window), key window,
    topmost, on top$, fokus, latar depan, フォーカス, 前面, 焦点, 前台, фокус, передн[^ ]+ план
"""
CONNECTION = """
    connect(ion|ions|ing|ed|ivity)?, reconnect*, sockets?, web socket,
    network (is|was|went|link|connect*|call|request|path|down|drop*|issue|problem), the network,
    tunnel, vpn, internet, tcp, uplink, wi fi, conectar,
    link (dropped|went|lost|down|broke|is down), transport, sub channel, udp, lan, ethernet,
    dial(l?ing|l?ed), syn, packets, the (link|line|wire|pipe|route), (the|a) channel,
    (data|control|amqp|ssh) (channel|link|session), konek, network stream, sambungan, jaringan,
    (ter|meng|di)hubung*, (ter|meny)s?ambung*, (ter|di)?koneksi, 接続, 通信, ネットワーク, 回線,
    ソケット, 连接, 連線, 連接, 网络, 網路, 链路, 通道, 伝送路, соединени, соединит, подключ,
    сет[ьи]>, сетев, связ[ьи], сокет, канал
"""
SERVER = """
    servers?, hosts?, services?, end points?, upstream, back end, gateway, api, provider, broker,
    site, origin, peer, remote, registry, cluster, brokers, other (end|side), far (end|side),
    load balancer, cdn, cloud flare, our (end|side), daemon, database, port #, redis, mirror,
    remote machine, other (machine|party), nginx, envoy, haproxy, ingress, edge,
    (primary|master|leader|replica|bootstrap) (node|at|member*), replicas?, name node, relay,
    postgres*, my sql, mongo*, kafka, smtp, localhost, situs, web site, peladen, layanan, サーバ,
    ホスト, サービス, 服务, 伺服器, 主机, 网关, 接口, 上游, 相手, 接続先, 对端, 对方, 远端, 远程,
    后端, 节点, 数据库, サイト, 网站, сервер, хост, сервис, шлюз, узел, служб, удал[её]нн,
    баз[аеыу] данных, брокер, сайт
"""
REQUEST = """
    requests?, calls?, get, post, put, fetch*, https?, url, permintaan, リクエスト, 请求, запрос
"""
HOST_NAME = """
    dns, host, host names?, domain*, name servers?, fqdn, resolver,
    (ip|a|aaaa|mx|srv) (address*|records?), alamat ip, nama (host|domain), ホスト名, ドメイン, 域名,
    主机, ip アドレス, ip 地址, домен, им(я|ени) (хоста|узла|сервера), адрес, ip адрес
"""
TLS = """
    ssl, tls, m tls, certs?, certificates?, x509, ca bundle, cipher suite*, trust store, key store,
    hand shake, sertifikat, 証明書, 证书, 憑證, 握手, ハンドシェイク, сертификат, рукопожат
"""
PROXY = "proxy, proxies, socks[45]?, proksi, プロキシ, 代理服务器, 代理连接, прокси"
ACKNOWLEDGEMENT = """
    n?acks?, acked, (pub|sub) ack, acknowledg*, confirm(s|ed|ation|ations)?, receipts?,
    delivery (report|status|notification|notice|event),
    (success|completion|done|sent|saved) (message|toast|signal|event|notice|notification),
    (success|completion|done|sent|saved) (banner|indicator|marker), pong, echo(ed)? back,
    (conn|unsub) ack, heart beats?, ping resp, pub (rec|comp), delivery tag, nacked, acking, ack d,
    unacked, read receipt, send response, (thank you|success|confirmation) (page|screen),
    commit (marker|notice), (sent|delivered) (tick|mark|status),
    call back (never|was not|did not|not), (no|for (a|the)) call back,
    keep alive (repl*|response|ping|probe|periods?|signal|packet|interval), pongs, not echo,
    konfirmasi, (di|ter|meng)k?onfirmasi, tanda terima, pengakuan, 確認応答, 受領, 受信確認, 送達,
    完了(通知|メッセージ|応答|確認|の), 確認(メッセージ|通知|メール), 到達確認, 确认, 回执, 應答,
    回调, ハートビート, 心跳, 肯定応答, 已读, 送达, 受理通知, 受信通知, ack 应答, подтвержд,
    подтверди, квитанц, уведомлени[^ ]+ о доставке
"""
REPLY = """
    respon(se|ses|d|ds|ded|ding), repl(y|ies|ied), answer(s|ed)?, completions?, feed back, respons?,
    merespons?, menjawab, resp, (wr[io]te|written|report*|hear*|call(ed)?|got|get) back, a word,
    sahutan, balasan, membalas, jawaban, tanggapan, kabar, 応答, 返答, 返信, 返事, レスポンス, 回答,
    反応, 响应, 回复, 回应, 应答, 反馈, 反应, 返し, 返って, 答复, 回包, 回音, ответ, отклик, отвеча,
    отозва
"""
CONTENT = """
    content, output, body, payload, choices, candidates, text, results?, messages?, stream, parts,
    tokens, chunks?, data, words?, characters?, transcript, summary, tool calls?, delta,
    generations?, teks, audio, segments, embeddings?, translation, keluaran, hasil, isi, 出力, 結果,
    本文, 内容, 输出, 结果, 文本, 文字, 字符, 正文, テキスト, 文章, вывод, результат, содержим,
    текст, символ
"""
MODEL = """
    models?, llm, assistant, deployment, gemini, claude, gpt*, ai, chat gpt, bot, agent, provider,
    llama*, ollama, open ai, anthropic, deep seek, qwen, mistral, completion, generation, agen,
    asisten, モデル, 模型, アシスタント, エージェント, 助手, 智能体, модел, ассистент, агент,
    нейросет
"""
SENT = """
    sent, send(s|ing)?, submit*, publish*, post(ed|ing), dispatch*, deliver*, enqueued, queued,
    emitted, clicked, pressed, issued, triggered, uploaded, wrote, written, saved, fired, went out,
    broadcast, transmit*, handed (off|over), pushed, placed, accepted, typed, entered, asked,
    retransmit*, re sent, relayed, forwarded, pinged, probed?, left the, handed to,
    request (left|went), polled, upload, request left, (ter|di|meng|peng)k?irim*, 送信, 送った,
    投稿, 発行, 押し, 发送, 提交, 发出, 已发, 送りま, 送出, 下发, 推送, 投递, 发布, 送ったはず,
    отправ, опубликова, послан, ушл[аио], уш[её]л, передан
"""
CREDENTIAL = """
    (api|access|secret|private|subscription|license|licence|ssh|auth|signing|account) keys?,
    (access|auth|api|bearer|refresh|session|id|bot|security|o auth2?|hub|hf|git hub|login) tokens?,
    credentials?, pass words?, pass phrase, client secret, jwt, o auth2?, log (in|on), sign in,
    auth, authenticat*, authori[sz]ation, service account, [ao]u?tentikasi, authed, key chain,
    key ring, no key (for|was|found),
    (the|your|this|that) key (you|was|has|ending|provided|supplied), bearer, personal access token,
    app (key|secret|password), user name, (signed|logged) in, sso, mfa, 2fa, otp secret, saml,
    kerberos, masuk ulang, (app|application|client|consumer|developer) (id|key), o?authentifikasi,
    sandi, kredensial, kata sandi, kunci api, token akses, (meng|di)?[ao]u?tentikasi, 認証,
    資格情報, パスワード, api キー, アクセスキー, アクセストークン, ログイン, 认证, 鉴权, 身份验证,
    凭据, 凭证, 密码, 密钥, 金鑰, 令牌, 登录, シークレット, サインイン, 秘钥, 口令, 账号或, 签名,
    署名, 鉴定, 身份?验证, аутентификац, авториз, уч[её]тны[ех] данны, парол, ключа? (api|доступа),
    api ключ, логин, токен[ае]? доступа, вход в, подпис[ьи]>, проверк[аеиу] подлинности
"""
KEY = """
    token, key, secret, session, cookies?, signature, sesi, kunci, トークン, セッション, токен,
    ключ, сесси
"""
PERMISSION = """
    permissions?, privileges?, (access|admin|administrator) rights?,
    (missing|required|o auth|insufficient|token) scopes?, scopes, entitlements?, rights, iam, rbac,
    grants?, (iam|admin|owner|required|the) role, sudo, elevat*, accessibility (access|rights),
    screen recording, full disk, privacy (and )?security,
    (no|have|has|without|lacks?|denied|read|write|grant|request|need|needs) access,
    access (to|is|was|has|rights|level|denied|blocked|refused|restricted|rejected), super user,
    acl (check|denied|error|violation), izin, hak akses, akses, ijin, kewenangan, 権限, アクセス,
    許可, 权限, 權限, 访问, 授权, 许可, 特権, パーミッション, прав[ао]?>, доступ[ае]?>, разрешени,
    привилеги, 허용, полномочи, суперпользовател
"""
POLICY = """
    polic(y|ies), guard rails?, (allow|deny|block|white|black) list*, sand box, moderation, safety,
    content filter*, administrator, admin, organi[sz]ation, compliance, hooks?,
    security (rules?|settings?), rules, safe guards?, firewall, waf, classifier, seat belt,
    landlock, app armor, selinux, security (software|group), anti virus, defender, gate keeper,
    (content|usage|community) (rules|guidelines), approval, sandboxed, geo (block*|restrict*),
    rule set, macros?, trust center, (the|a|s|spam|safety|by) filters?, kebijakan, ポリシー, 管理者,
    規約, 策略, 政策, 管理员, 白名单, セキュリティ, 安全(策略|审核|规则), 审核, 风控, 敏感, 合规,
    マクロ, 宏, политик, администратор, правил(а|ами) безопасн, модерац, макрос
"""
QUOTA = """
    quotas?, credits?, balance, billing, funds, subscription,
    (plan|usage|monthly|daily|token) allowance, trial, licen[sc]e,
    (spend*|cost|token|monthly|daily) budget,
    (spend*|usage|monthly|weekly|plan|credit) (limits?|caps?), (free|paid|current|your) (tier|plan),
    wallet, allotment, entitlement,
    (free|included|premium|fast) (requests|messages|calls|uses|usage|minutes),
    (pro|paid|premium|billing) (plan|tier|account), seats?, spend, langganan,
    (month|week|day) s ... (cap|limit|budget|allowance),
    payment (method|failed|overdue|past|declined|is due), kuota, saldo, kredit, tagihan,
    paket berbayar, クォータ, 残高, クレジット, 課金, 請求, 利用上限, 利用枠, ライセンス, 配额,
    额度, 余额, 餘額, 账单, 料金, 支払, 套餐, 计费, プラン, 無料枠, 免费(次数|额度), 次数, 用量,
    会员, 付费, 订阅, квот, баланс, средств, подписк, лицензи, тариф, оплат,
    лимит (токенов|использован), платн, кредит, деньги, на сч[её]те
"""
PROMPT = """
    prompts?, context, tokens, conversation, (chat|message) history, konteks,
    (input|history|transcript) (size|length), #k window, token count, コンテキスト, プロンプト,
    トークン, 上下文, 提示词, 入力(が|の長), 会話, 对话, 输入(长度|内容), контекст, токенов, промпт,
    истори, диалог
"""
SETTING = """
    config(s|uration|urations)?, settings?, env, environment, base url, profile, dsn,
    connection string, (project|tenant|client|account|organi[sz]ation) id, region, kube config,
    (current|active) context, capabilit(y|ies), (end point|api|server|webhook|redirect) ur[il],
    api base, work space id, dot env, feature flag, setelan, konfigurasi, pengaturan,
    variabel lingkungan, 設定, 環境変数, 構成, 配置, 环境变量, 设置, конфиг, настройк,
    переменн[^ ]+ (окружения|среды), параметр[^ ]* (конфиг|окружен)
"""
PROGRAM = """
    executables?, binar(y|ies), programs?, commands?, browsers?, chrom(e|ium), firefox, web kit,
    (chrome|gecko|web|edge|odbc|cuda|gpu) driver, driver, interpreter, (java|net|container) runtime,
    cli, compiler, tool chain, ffmpeg, tesseract, sdk, jdk, x server, xvfb, ff probe, pandoc,
    ms edge, safari, git bash, power shell, adb, xcode*, gcc, clang, cmake, msvc, linker, jre, jvm,
    libre office, poppler, graphviz, image magick, wkhtmltopdf, ripgrep, uvx, npx, emulator,
    simulator, build tools, perintah, peramban, 実行ファイル, コマンド, ブラウザ, ドライバ,
    プログラム, 可执行文件, 命令, 浏览器, 驱动, 程序, 解释器, 编译器, исполняем, команд, браузер,
    драйвер, программ, утилит, интерпретатор
"""
# Alternatives for use inside a phrase: one of these names needs no word like "program" beside it.
WELL_KNOWN_PROGRAM = "|".join(
    """
    git gh node npm npx pnpm yarn bunx? deno uv uvx pip3? python[23]? poetry conda java javac mvn
    gradle go cargo rustc ruby perl php dotnet gcc cc clang make cmake ninja protoc docker podman
    kubectl helm terraform aws gcloud az ffmpeg ffprobe tesseract pandoc chrom[a-z]* firefox
    geckodriver adb xdotool xclip xsel scrot wmctrl osascript pwsh powershell bash zsh ssh gpg curl
    wget jq rg unzip rsync psql pdflatex dot soffice ollama claude codex esptool
    """.split()  # noqa: SIM905
)
MODULE = """
    modules?, packages?, librar(y|ies), dependenc(y|ies), plug ins?, extensions?, dll, gems?,
    crates?, lib[a-z0-9]+ so, dylib, wheels?, headers? files?, shared objects?, so #, so could not,
    native (addon|binding|module), extras?, assembly, add on,
    (native|shared|system) (lib|libs|code), (native|node|python|the) bindings?, modul, paket,
    pustaka, dependensi, objek terbagi, モジュール, パッケージ, ライブラリ, 依存, 模块, 依赖,
    软件包, 共有オブジェクト, 共享对象, 组件, 插件, 程序集, 库文件, 扩展, アセンブリ,
    コンポーネント, プラグイン, модул, пакет, библиотек, зависимост, разделяем, сборк[ау], плагин,
    компонент, расширени
"""
VERSION = """
    versions?, abi,
    (node|node js|python|java|go|ruby|rustc|npm|php|glibc|cuda|chrome|net) v?[0-9]+ [0-9]+,
    (node|java|chrome) v?#,
    (pnpm|yarn|gradle|kotlin|swift|xcode|firefox|edge|protocol|schema|sdk|api level) v?#, release #,
    major release, revision #, firmware, (driver|browser|client|server) # and, x86 64, arm64,
    aarch64, versi, バージョン, 版本, верси
"""
# "Element", "window" and "key" mean something else beside these.
DATA = """
    arrays?, list index, tuples?, tensors?, vectors?, matrix, data frame, series, dict(ionary)?,
    xml, xsd, sequence contains, iterable, time window, rate, tokens, no value present,
    xml (element|node), in this collection, formulae?, casks?, home brew, json (element|node|array),
    yaml, root element, (array|set|stream|queue) elements?,
    elements? (of|in) (the |a )?(list|set|stream|queue|collection), job control,
    control (file|archive|character|frame|flow)s?, window bits, pipeline element,
    (to|for) command dom, ^(the )?expression, requires a dom element, sliding window,
    rolling window, 配列, 要素数, 数组, 张量, シーケンス, 序列, 符号链接, シンボリックリンク,
    ジョブ制御, массив, последовательност, коллекци, индекс, идентификатором
"""
FILE = """
    files?, director(y|ies), folders?, paths?, dir, berkas, direktori, ファイル, ディレクトリ,
    フォルダ, パス[がはを], 文件, 目录, 路径, 檔案, файл, каталог, директори, папк, путь
"""
TIME = """
    seconds, minutes, # (msec|millis|hrs?|jam), #m#s, #h#m*, its seconds, an hour, a minute,
    (a few|one|two|three|five|ten|twenty|thirty|sixty) (second|minute|hour),
    # (ms|s|secs?|seconds?|milliseconds?|m|mins?|minutes?|h|hours?|detik|menit),
    # (秒|ミリ秒|毫秒|分), # (時間|小时|分钟), [一二三五十半两几](分钟|分間|小时|時間),
    # (сек|мс|мин|с>), # (час|миллисек), секунд, минут
"""
